package release

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func TestHandBackGivesAControllerOnlyWhatItCanTakeUp(t *testing.T) {
	type edits = map[string]any
	released := edits{keys.Managed: "false"}
	for name, tc := range map[string]struct {
		maker    keys.Peer
		groups   lbsync.TargetType
		edit     func(*v1.Service)
		want     edits
		obstacle string
	}{
		"the CCM's":                     {maker: keys.CCM, groups: lbsync.Instances, want: edits{keys.Managed: "false", keys.Adopt: nil, peer.TypeKey: "nlb"}},
		"the CCM's, with groups of IPs": {maker: keys.CCM, groups: lbsync.NodeIPs, want: released, obstacle: "only groups of instances"},
		"the CCM's, being deleted": {
			maker: keys.CCM, groups: lbsync.Instances, edit: func(s *v1.Service) { s.DeletionTimestamp = new(metav1.Now()) }, want: released,
		},
		"the LBC's, of pods": {
			maker: keys.LBC, groups: lbsync.PodIPs, want: edits{keys.Managed: "false", keys.Adopt: nil, peer.TypeKey: "external", peer.TargetTypeKey: "ip"},
		},
		"the LBC's, with the agent's class": {
			maker: keys.LBC, edit: func(s *v1.Service) { s.Spec.LoadBalancerClass = new(keys.LoadBalancerClass) }, want: released, obstacle: "ignores a Service of the class",
		},
		"the LBC's, with the older annotation for another scheme": {
			maker: keys.LBC,
			edit: func(s *v1.Service) {
				s.Spec.LoadBalancerClass, s.Annotations[keys.AWSPrefix+"internal"] = new(keys.LBCClass), "false"
			},
			want: edits{keys.Managed: "false", keys.Adopt: nil, keys.AWSPrefix + "scheme": "internal"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &v1.Service{
				ObjectMeta: metav1.ObjectMeta{UID: "01234567-89ab-cdef-0123-456789abcdef", Annotations: map[string]string{peer.TypeKey: "external"}},
				Spec:       v1.ServiceSpec{Type: v1.ServiceTypeLoadBalancer},
			}
			if tc.edit != nil {
				tc.edit(s)
			}
			adoption := nlb.Adoption{Peer: tc.maker, LoadBalancer: "a0123456789abcdef0123456789abcde", Scheme: nlb.Internal, TargetType: tc.groups}
			h := handBack(s, nlb.Record{Adoption: adoption}, []lbsync.Binding{{Group: lbsync.Group{Type: tc.groups}}})
			if diff := cmp.Diff(tc.want, h.edits()); diff != "" {
				t.Errorf("the edits (-want +got):\n%s", diff)
			}
			if tc.obstacle != "" && !strings.Contains(h.Obstacle, tc.obstacle) {
				t.Errorf("the obstacle is %q, want %q", h.Obstacle, tc.obstacle)
			}
		})
	}
}
