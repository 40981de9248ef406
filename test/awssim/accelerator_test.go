package awssim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
	"github.com/aws/smithy-go"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// edge is an accelerator with one listener, on TCP port 443.
type edge struct {
	*testing.T
	sim                   *awssim.Sim
	api                   *ga.Client
	cluster               *awssim.Cluster
	accelerator, listener *string
}

func newEdge(t *testing.T, opts awssim.Options, addressType gatypes.IpAddressType) *edge {
	e := &edge{T: t, sim: awssim.New(opts)}
	e.api, e.cluster = e.sim.AcceleratorClient(), e.sim.AddCluster("prod")
	made, err := e.api.CreateAccelerator(t.Context(), &ga.CreateAcceleratorInput{Name: new("edge"), IpAddressType: addressType})
	e.want("", err)
	e.accelerator = made.Accelerator.AcceleratorArn
	l, err := e.listen(gatypes.ProtocolTcp, 443, 443)
	e.want("", err)
	e.listener = l.Listener.ListenerArn
	return e
}

// want fails the test unless err has the code, or is nil for "".
func (e *edge) want(code string, err error) {
	e.Helper()
	var got string
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		got = strings.TrimSuffix(api.ErrorCode(), "Exception")
	}
	if got != code || code == "" && err != nil {
		e.Fatalf("got %v, want the code %q", err, code)
	}
}

func (e *edge) listen(protocol gatypes.Protocol, from, to int32) (*ga.CreateListenerOutput, error) {
	return e.api.CreateListener(e.Context(), &ga.CreateListenerInput{
		AcceleratorArn: e.accelerator, Protocol: protocol, PortRanges: []gatypes.PortRange{{FromPort: &from, ToPort: &to}},
	})
}

func (e *edge) nlb(lb awssim.LoadBalancer, secured, tls bool) string {
	lb.Name, lb.Zones = fmt.Sprint("nlb", len(e.sim.LoadBalancers())), []awssim.Zone{{Subnet: e.cluster.Public[0].ID}}
	if secured {
		lb.SecurityGroups = []string{e.cluster.NodeGroup}
	}
	if tls {
		group := e.sim.AddTargetGroup(awssim.TargetGroup{Name: lb.Name, VPC: e.cluster.VPC})
		lb.Listeners = []awssim.Listener{{Protocol: "TLS", Port: 443, TargetGroup: group.ARN, Certificate: e.sim.AddCertificate()}}
	}
	return e.sim.AddLoadBalancer(lb).ARN
}

func (e *edge) group(nlb string, preserve bool) (*string, error) {
	out, err := e.api.CreateEndpointGroup(e.Context(), &ga.CreateEndpointGroupInput{
		ListenerArn: e.listener, EndpointGroupRegion: new(e.sim.Region()),
		EndpointConfigurations: []gatypes.EndpointConfiguration{{EndpointId: &nlb, ClientIPPreservationEnabled: &preserve, Weight: aws.Int32(7)}},
	})
	if err != nil {
		return nil, err
	}
	return out.EndpointGroup.EndpointGroupArn, nil
}

func TestAcceleratorTruthTable(t *testing.T) {
	const v4, dual = gatypes.IpAddressTypeIpv4, gatypes.IpAddressTypeDualStack
	for _, row := range []struct {
		accelerator             gatypes.IpAddressType
		dualStack, secured, tls bool
		facing, internal        string // the settings of preservation that AWS takes
	}{
		{v4, false, true, false, "off on", "on"},
		{v4, false, true, true, "off", ""},
		{v4, false, false, false, "off", ""},
		{v4, false, false, true, "off", ""},
		{v4, true, true, false, "off", ""},
		{v4, true, true, true, "off", ""},
		{v4, true, false, false, "", ""},
		{dual, false, true, false, "", ""},
		{dual, false, false, false, "", ""},
		{dual, true, true, false, "on", "on"},
		{dual, true, true, true, "", ""},
		{dual, true, false, false, "", ""},
	} {
		for internal, want := range map[bool]string{false: row.facing, true: row.internal} {
			var taken []string
			for _, setting := range []string{"off", "on"} {
				e := newEdge(t, awssim.Options{}, row.accelerator)
				nlb := e.nlb(awssim.LoadBalancer{Internal: internal, DualStack: row.dualStack}, row.secured, row.tls)
				if _, err := e.group(nlb, setting == "on"); err == nil {
					taken = append(taken, setting)
				} else {
					e.want("InvalidArgument", err)
				}
			}
			if got := strings.Join(taken, " "); got != want {
				t.Errorf("%+v, internal %t: takes %q, want %q", row, internal, got, want)
			}
		}
	}
}

func TestAcceleratorEndpointRefusals(t *testing.T) {
	for says, arrange := range map[string]func(*edge) (nlb string, preserve bool){
		"ClientIPPreservation must be enabled for internal facing network load balancer": func(e *edge) (string, bool) {
			return e.nlb(awssim.LoadBalancer{Internal: true}, true, false), false
		},
		"is not a valid load balancer ARN": func(e *edge) (string, bool) {
			return strings.Replace(e.nlb(awssim.LoadBalancer{}, true, false), e.sim.Region(), "us-east-1", 1), false
		},
		"no internet gateway": func(e *edge) (string, bool) {
			e.sim.UpdateVPC(e.cluster.VPC, func(v *awssim.VPC) { v.InternetGateway = false })
			return e.nlb(awssim.LoadBalancer{Internal: true}, true, false), true
		},
		"shared subnets": func(e *edge) (string, bool) {
			e.sim.UpdateSubnet(e.cluster.Public[0].ID, func(s *awssim.Subnet) { s.Owner = "210987654321" })
			return e.nlb(awssim.LoadBalancer{}, true, false), true
		},
	} {
		e := newEdge(t, awssim.Options{}, "")
		if _, err := e.group(arrange(e)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestAcceleratorDeletionOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, ctx := newEdge(t, awssim.Options{Timing: awssim.Timing{Deployment: time.Minute}}, ""), t.Context()
		group, err := e.group(e.nlb(awssim.LoadBalancer{}, true, false), true)
		e.want("", err)
		remove := func() error {
			_, err := e.api.DeleteAccelerator(ctx, &ga.DeleteAcceleratorInput{AcceleratorArn: e.accelerator})
			return err
		}
		disable := func() error {
			_, err := e.api.UpdateAccelerator(ctx, &ga.UpdateAcceleratorInput{AcceleratorArn: e.accelerator, Enabled: new(false)})
			return err
		}
		e.want("AcceleratorNotDisabled", remove())
		e.want("", disable())
		e.want("TransactionInProgress", disable())
		e.want("AcceleratorNotDisabled", remove())
		time.Sleep(time.Minute)
		e.want("AssociatedListenerFound", remove())
		_, err = e.api.DeleteListener(ctx, &ga.DeleteListenerInput{ListenerArn: e.listener})
		e.want("AssociatedEndpointGroupFound", err)
		for _, code := range []string{"", "EndpointGroupNotFound"} {
			_, err = e.api.DeleteEndpointGroup(ctx, &ga.DeleteEndpointGroupInput{EndpointGroupArn: group})
			e.want(code, err)
		}
		for _, code := range []string{"", "ListenerNotFound"} {
			_, err = e.api.DeleteListener(ctx, &ga.DeleteListenerInput{ListenerArn: e.listener})
			e.want(code, err)
		}
		if e.sim.Accelerators()[0].Deployed {
			t.Error("deployed at once after a change of its listeners")
		}
		time.Sleep(time.Minute)
		e.want("", remove())
		e.want("AcceleratorNotFound", remove())
	})
}

func TestAcceleratorListenersAndGroups(t *testing.T) {
	e, ctx := newEdge(t, awssim.Options{}, ""), t.Context()
	_, err := e.listen(gatypes.ProtocolTcp, 440, 450)
	e.want("InvalidPortRange", err)
	_, err = e.listen(gatypes.ProtocolUdp, 443, 443)
	e.want("", err)

	nlb := e.nlb(awssim.LoadBalancer{DualStack: true}, true, false)
	group, err := e.group(nlb, false)
	e.want("", err)
	_, err = e.group(nlb, false)
	e.want("EndpointGroupAlreadyExists", err)
	bare := []gatypes.EndpointConfiguration{{EndpointId: &nlb}}
	_, err = e.api.AddEndpoints(ctx, &ga.AddEndpointsInput{EndpointGroupArn: group, EndpointConfigurations: bare})
	e.want("InvalidArgument", err)
	_, err = e.api.UpdateEndpointGroup(ctx, &ga.UpdateEndpointGroupInput{EndpointGroupArn: group, EndpointConfigurations: bare})
	e.want("", err)
	if got := e.sim.Accelerators()[0].Listeners[0].Groups[0].Endpoints[0].Weight; got != 128 {
		t.Errorf("an update that omits the weight leaves %d, want the default", got)
	}

	toDualStack := &ga.UpdateAcceleratorInput{AcceleratorArn: e.accelerator, IpAddressType: gatypes.IpAddressTypeDualStack}
	_, err = e.api.UpdateAccelerator(ctx, toDualStack)
	e.want("InvalidArgument", err)
	_, err = e.api.RemoveEndpoints(ctx, &ga.RemoveEndpointsInput{EndpointGroupArn: group, EndpointIdentifiers: []gatypes.EndpointIdentifier{{EndpointId: &nlb}}})
	e.want("", err)
	out, err := e.api.UpdateAccelerator(ctx, toDualStack)
	e.want("", err)
	if a := out.Accelerator; len(a.IpSets) != 2 || !strings.Contains(*a.DualStackDnsName, ".dualstack.") {
		t.Errorf("after the switch: %+v", a)
	}
}

func TestAcceleratorTokensQuotaAndPages(t *testing.T) {
	e, ctx := newEdge(t, awssim.Options{}, ""), t.Context()
	create := func(token int) error {
		_, err := e.api.CreateAccelerator(ctx, &ga.CreateAcceleratorInput{Name: new("edge"), IdempotencyToken: new(fmt.Sprint(token))})
		return err
	}
	for token := range 19 {
		e.want("", create(token))
		e.want("", create(token))
	}
	e.want("LimitExceeded", create(19))
	page, err := e.api.ListAccelerators(ctx, &ga.ListAcceleratorsInput{})
	e.want("", err)
	if len(page.Accelerators) != 10 || page.NextToken == nil {
		t.Errorf("the first page has %d of 20, and the token %v", len(page.Accelerators), page.NextToken)
	}
	_, err = e.api.ListAccelerators(ctx, &ga.ListAcceleratorsInput{NextToken: new("junk")})
	e.want("InvalidNextToken", err)
	_, err = ga.NewFromConfig(e.sim.Config(awssim.AdminKey)).ListAccelerators(ctx, &ga.ListAcceleratorsInput{})
	e.want("SignatureDoesNotMatch", err)
}
