package imds_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

const macs = "network/interfaces/macs/"

// launch returns an instance with that many dual-stack ENIs.
func launch(enis int, edits ...func(*awssim.Instance)) (*awssim.Sim, awssim.Instance) {
	sim := awssim.New(awssim.Options{})
	subnet := sim.AddCluster("example").Private[0].ID
	var instance awssim.Instance
	for range enis {
		instance.ENIs = append(instance.ENIs, awssim.ENI{Subnet: subnet})
	}
	for _, edit := range edits {
		edit(&instance)
	}
	return sim, sim.AddInstance(instance)
}

// clientOf returns a client that opens no socket.
func clientOf(handler http.Handler) *imds.Client {
	return imds.New(aws.Config{}, imds.WithTransport(awssim.HTTPClient(handler).Transport))
}

func TestInstance(t *testing.T) {
	sim, launched := launch(4, func(i *awssim.Instance) {
		i.ENIs[0].PublicIPv4 = netip.MustParseAddr("203.0.113.7")
		i.ENIs[2].HalfAttached = true
	})
	dir := func(n int) string { return macs + launched.ENIs[n].MAC + "/" }
	for path, value := range map[string]string{
		"local-hostname":         "host.first.example second.example\n",
		dir(0) + "local-ipv4s":   "10.0.64.9\r\n10.0.64.5\r\n",
		dir(1) + "network-card":  "1",
		dir(1) + "local-ipv4s":   "", // as for EFA
		dir(1) + "ipv6s":         "",
		dir(3) + "device-number": "0", // as just after attaching
	} {
		sim.SetMetadata(launched.ID, path, value)
	}
	eni := func(n int) imds.ENI {
		e := launched.ENIs[n]
		mac, _ := net.ParseMAC(e.MAC)
		return imds.ENI{ID: e.ID, MAC: mac, SubnetID: e.Subnet, IPv4s: e.IPv4, IPv6s: e.IPv6}
	}
	primary, efa := eni(0), eni(1)
	primary.Primary, primary.IPv4s = true, []netip.Addr{netip.MustParseAddr("10.0.64.9"), netip.MustParseAddr("10.0.64.5")}
	efa.NetworkCard, efa.DeviceNumber, efa.IPv4s, efa.IPv6s = 1, 1, nil, nil
	want := imds.Instance{
		Identity:       imds.Identity{InstanceID: launched.ID, InstanceType: launched.Type, Region: "eu-west-1", Zone: "eu-west-1a", ZoneID: "euw1-az1"},
		LocalHostname:  "host.first.example",
		PublicHostname: "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com",
		PublicIPv4:     netip.MustParseAddr("203.0.113.7"),
		ENIs:           []imds.ENI{primary, eni(3), efa},
	}
	got, err := clientOf(sim.IMDS(launched.ID)).Instance(t.Context())
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); err != nil || diff != "" {
		t.Errorf("%v (-want +got)\n%s", err, diff)
	}
	want.ENIs = want.ENIs[:1]
	got, err = clientOf(sim.IMDS(launched.ID)).InstanceWithPrimaryENI(t.Context())
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); err != nil || diff != "" {
		t.Errorf("with the primary ENI only: %v (-want +got)\n%s", err, diff)
	}
	alone, err := clientOf(sim.IMDS(launched.ID)).PrimaryENI(t.Context())
	if diff := cmp.Diff(primary, alone, cmpopts.EquateComparable(netip.Addr{})); err != nil || diff != "" {
		t.Errorf("the primary ENI alone: %v (-want +got)\n%s", err, diff)
	}
}

// failing answers the first times requests for a path that ends in suffix with status.
func failing(next http.Handler, suffix string, status int, times int32) http.Handler {
	var hits atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, suffix) && hits.Add(1) <= times {
			http.Error(w, "<html>no</html>", status)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestFailureIsNeverAnAbsentItem(t *testing.T) {
	const always = 1000
	for _, tc := range []struct {
		name, suffix string
		status       int
		times        int32
		recovers     bool
	}{
		{"throttled twice", "/ipv6s", http.StatusTooManyRequests, 2, true},
		{"token expired", "/ipv6s", http.StatusUnauthorized, 1, true},
		{"one list fails", "/ipv6s", http.StatusInternalServerError, always, false},
		{"redirected", "/ipv6s", http.StatusFound, always, false},
		{"switched off", "", http.StatusForbidden, always, false},
		{"no IMDSv2", "/token", http.StatusNotFound, always, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sim, launched := launch(1)
				got, err := clientOf(failing(sim.IMDS(launched.ID), tc.suffix, tc.status, tc.times)).Instance(t.Context())
				if tc.recovers && (err != nil || len(got.ENIs[0].IPv6s) != 1) || !tc.recovers && !errors.Is(err, imds.ErrUnavailable) {
					t.Errorf("got %+v, %v", got, err)
				}
			})
		})
	}
}

func TestSilenceFailsWithinFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, launched := launch(1, func(i *awssim.Instance) { i.IMDSLatency = time.Hour })
		start := time.Now()
		_, err := clientOf(sim.IMDS(launched.ID)).Identity(t.Context())
		if took := time.Since(start); !errors.Is(err, imds.ErrUnavailable) || took >= 5*time.Second {
			t.Errorf("got %v after %s", err, took)
		}
	})
}

func TestItemsAreReadTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, launched := launch(15, func(i *awssim.Instance) { i.IMDSLatency = time.Millisecond })
		start := time.Now()
		got, err := clientOf(sim.IMDS(launched.ID)).Instance(t.Context())
		if took := time.Since(start); err != nil || len(got.ENIs) != 15 || took > 20*time.Millisecond {
			t.Errorf("got %d ENIs, %v after %s of IMDS's time", len(got.ENIs), err, took)
		}
	})
}

func TestMalformedItemIsNamed(t *testing.T) {
	for path, tc := range map[string]struct{ body, want string }{
		"instance-id":   {"", "every EC2 instance has one"},
		"instance-type": {"<html>\x1b[2J", `"<html>\x1b[2J": not a name`},
		"public-ipv4":   {"203.0.113", "not an IP address"},
		macs:            {strings.Repeat("02:00:00:00:00:01/\n", 300), "more than 256 interfaces"},
		"mac":           {strings.Repeat("x", 1<<20), "longer than"},
	} {
		sim, launched := launch(1)
		next := sim.IMDS(launched.ID)
		_, err := clientOf(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/latest/meta-data/"+path {
				fmt.Fprint(w, tc.body)
			} else {
				next.ServeHTTP(w, r)
			}
		})).Instance(t.Context())
		if err == nil || errors.Is(err, imds.ErrUnavailable) || !strings.Contains(err.Error(), path+" is") || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %s", path, err, tc.want)
		}
	}
}

func TestEndpointFollowsTheSDKsSettings(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "")
	for mode, want := range map[string]string{"": "169.254.169.254", "IPv6": "[fd00:ec2::254]"} {
		t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", mode)
		cfg, err := config.LoadDefaultConfig(t.Context(), config.WithCredentialsProvider(aws.AnonymousCredentials{}))
		if err != nil {
			t.Fatal(err)
		}
		sim, launched := launch(1)
		// The transport is a handler, so nothing is sent to either address.
		transport := awssim.HTTPClient(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Host != want {
				t.Errorf("mode %q: asked %s, want %s", mode, r.URL.Host, want)
			}
			sim.IMDS(launched.ID).ServeHTTP(w, r)
		})).Transport
		if _, err := imds.New(cfg, imds.WithTransport(transport)).Identity(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

type refusingClient struct{}

func (refusingClient) Do(*http.Request) (*http.Response, error) {
	return nil, errors.New("this client stands for one with a proxy")
}

func TestTheSDKsHTTPClientIsNotUsed(t *testing.T) {
	sim, launched := launch(1)
	server := httptest.NewServer(sim.IMDS(launched.ID))
	defer server.Close()
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	if got, err := imds.New(aws.Config{HTTPClient: refusingClient{}}).Identity(t.Context()); err != nil || got.InstanceID != launched.ID {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, launched := launch(1)
		client := clientOf(sim.IMDS(launched.ID))
		read := func() string {
			spot, spotErr := client.SpotInterruption(t.Context())
			rebalance, rebalanceErr := client.Rebalance(t.Context())
			state, stateErr := client.TargetLifecycleState(t.Context())
			return fmt.Sprintf("%v %v %q %v", spot, rebalance, state, errors.Join(spotErr, rebalanceErr, stateErr))
		}
		if got := read(); got != `<nil> <nil> "" <nil>` {
			t.Errorf("with no notice got %s", got)
		}
		time.Sleep(time.Hour) // past the token's life
		sim.InterruptSpot(launched.ID, "stop")
		sim.RecommendRebalance(launched.ID)
		sim.SetLifecycleState(launched.ID, "Warmed:Stopped")
		if got, want := read(), `&{stop 2000-01-01 01:02:00 +0000 UTC} &{2000-01-01 01:00:00 +0000 UTC} "Warmed:Stopped" <nil>`; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}
