package accelerator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"

	"github.com/dualstack-agent/node-agent/internal/report"
)

// A step is one call to AWS, as data.
type step interface {
	change() report.Change
	apply(context.Context, *applier) error
}

type (
	createAccelerator struct {
		name        string
		addressType AddressType
		tags        map[string]string
	}
	setTags           struct{ tags map[string]string }
	setLedger         struct{ text string }
	setEnabled        struct{ enabled bool }
	setAddressType    struct{ to AddressType }
	deleteAccelerator struct{ name string }

	createListener struct {
		protocol Protocol
		ports    []portRange
	}
	setPorts struct {
		listener listener
		ports    []portRange
	}
	deleteListener struct{ listener listener }

	createGroup struct {
		protocol Protocol
		// listener is an ARN, or empty for the listener that the same plan creates.
		listener string
		endpoint endpoint
	}
	addEndpoint struct {
		protocol Protocol
		group    string
		endpoint endpoint
	}
	setPreservation struct {
		protocol Protocol
		// group is as it should be, since the update replaces its whole list.
		group    group
		preserve bool
	}
	removeEndpoints struct {
		protocol  Protocol
		group     string
		endpoints []endpoint
	}
	deleteGroup struct {
		protocol Protocol
		group    string
	}

	// wait is no call: AWS must finish what came before it.
	wait struct{ why string }
)

func (s createAccelerator) change() report.Change {
	return report.Change{Op: report.Create, Resource: "accelerator " + s.name, Detail: string(s.addressType)}
}

func (s setTags) change() report.Change {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s.tags)) {
		pairs = append(pairs, fmt.Sprintf("%q=%q", key, s.tags[key]))
	}
	return report.Change{Op: report.Update, Resource: "accelerator", Detail: "tag " + strings.Join(pairs, ", ")}
}

func (s setLedger) change() report.Change { return s.asTags().change() }
func (s setLedger) asTags() setTags       { return setTags{map[string]string{LedgerTag: s.text}} }

func (s setEnabled) change() report.Change {
	return report.Change{Op: report.Update, Resource: "accelerator", Detail: fmt.Sprint("enabled: ", s.enabled)}
}

func (s setAddressType) change() report.Change {
	return report.Change{Op: report.Update, Resource: "accelerator", Detail: fmt.Sprintf("switch to %s, which interrupts traffic", s.to)}
}

func (s deleteAccelerator) change() report.Change {
	return report.Change{Op: report.Delete, Resource: "accelerator " + s.name, Detail: "its addresses are lost"}
}

func (s createListener) change() report.Change {
	return listenerChange(report.Create, s.protocol, formatRanges(s.ports))
}

func (s setPorts) change() report.Change {
	return listenerChange(report.Update, s.listener.protocol, formatRanges(s.listener.ranges)+" to "+formatRanges(s.ports))
}

func (s deleteListener) change() report.Change {
	return listenerChange(report.Delete, s.listener.protocol, formatRanges(s.listener.ranges))
}

func (s createGroup) change() report.Change {
	return groupChange(report.Create, s.protocol, s.endpoint.id+", "+preservation(s.endpoint.preserve))
}

func (s addEndpoint) change() report.Change {
	return groupChange(report.Update, s.protocol, "add "+s.endpoint.id+", "+preservation(s.endpoint.preserve))
}

func (s setPreservation) change() report.Change {
	return groupChange(report.Update, s.protocol, preservation(s.preserve))
}

func (s removeEndpoints) change() report.Change {
	ids := make([]string, len(s.endpoints))
	for i, e := range s.endpoints {
		ids[i] = e.id
	}
	return groupChange(report.Update, s.protocol, "remove "+strings.Join(ids, ", "))
}

func (s deleteGroup) change() report.Change { return groupChange(report.Delete, s.protocol, s.group) }

func (wait) change() report.Change { return report.Change{} }

func listenerChange(op report.Op, protocol Protocol, ports string) report.Change {
	return report.Change{Op: op, Resource: "accelerator listener " + string(protocol), Detail: "ports " + ports}
}

func groupChange(op report.Op, protocol Protocol, detail string) report.Change {
	return report.Change{Op: op, Resource: "accelerator endpoint group " + string(protocol), Detail: detail}
}

func preservation(on bool) string {
	if on {
		return "client IP preservation on"
	}
	return "client IP preservation off"
}

func (t AddressType) inAWS() gatypes.IpAddressType {
	if t == DualStack {
		return gatypes.IpAddressTypeDualStack
	}
	return gatypes.IpAddressTypeIpv4
}

// changes describes the steps that are calls.
func changes(steps []step) []report.Change {
	var all []report.Change
	for _, s := range steps {
		if _, ok := s.(wait); !ok {
			all = append(all, s.change())
		}
	}
	return all
}
