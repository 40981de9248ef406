package awssim_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestIMDS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(awssim.Options{})
		node := a.UpdateInstance(a.cluster.AddNode(0).ID, func(i *awssim.Instance) {
			i.ENIs = append(i.ENIs, awssim.ENI{Subnet: i.ENIs[0].Subnet, MAC: "0a:00:00:00:00:01", HalfAttached: true})
		})
		plain := awssim.HTTPClient(a.IMDS(node.ID))
		client := imds.New(imds.Options{Endpoint: awssim.Endpoint, HTTPClient: plain})
		read := func(path string) string {
			out, err := client.GetMetadata(t.Context(), &imds.GetMetadataInput{Path: path})
			if err != nil && strings.Contains(err.Error(), "404") {
				return "absent"
			}
			return string(ok(io.ReadAll(ok(out, err).Content)))
		}
		const macs = "network/interfaces/macs/"
		equal(t, "0a:00:00:00:00:01/\n"+node.ENIs[0].MAC+"/", read(macs))
		equal(t, node.IPv6().String(), read(macs+read("mac")+"/ipv6s"))
		equal(t, "absent", read(macs+"0a:00:00:00:00:01/interface-id"))
		equal(t, "absent", read("spot/instance-action"))
		time.Sleep(time.Hour) // past the token's life
		a.InterruptSpot(node.ID, "stop")
		equal(t, `{"action":"stop","time":"2000-01-01T01:02:00Z"}`, read("spot/instance-action"))
		equal(t, a.Region(), ok(client.GetRegion(t.Context(), nil)).Region)

		role := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client })
		equal(t, node.AccessKey(), ok(role.Retrieve(t.Context())).AccessKeyID)

		resp, err := plain.Get(awssim.Endpoint + "/latest/meta-data/instance-id")
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		equal(t, http.StatusUnauthorized, resp.StatusCode)
	})
}
