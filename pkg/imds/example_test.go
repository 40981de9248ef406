package imds_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func Example() {
	// On EC2, pass the result of config.LoadDefaultConfig and no option.
	sim := awssim.New(awssim.Options{})
	id := sim.AddCluster("example").AddNode(0).ID
	client := imds.New(aws.Config{}, imds.WithTransport(awssim.HTTPClient(sim.IMDS(id)).Transport))

	instance, err := client.Instance(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	primary := instance.ENIs[0]
	fmt.Println(instance.Zone, len(primary.IPv4s), len(primary.IPv6s), instance.PublicIPv4.IsValid())

	sim.InterruptSpot(id, "terminate")
	notice, err := client.SpotInterruption(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	if notice != nil {
		fmt.Println("the instance will", notice.Action)
	}
	// Output:
	// eu-west-1a 1 1 false
	// the instance will terminate
}
