package srcdst

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// staleFor is how long after a write EC2's reads are allowed to show the old state.
const staleFor = 30 * time.Second

type write struct {
	state State
	at    time.Time
}

var errContested = errors.New("contested")

// look gives each ENI the wanted state, and reports whether trying again soon may help.
func (k *Keeper) look(ctx context.Context, target Target) (warnings []report.Warning, again bool) {
	want, warnings := wantedState(target.Label, k.Default)
	for _, eni := range target.ENIs {
		setting := drift.Setting{Kind: drift.SourceDestCheck, Resource: "ENI " + eni, Name: "the source/destination check"}
		if want == Unchanged {
			k.Guard.Forget(setting.Resource)
			continue
		}
		switch err := k.keep(ctx, target.Region, eni, setting, want); {
		case err == nil:
		case errors.Is(err, errContested):
			warnings = append(warnings, setting.Contested(string(want)))
		case awsapi.IsDenied(err):
			warnings = append(warnings, report.Warn("SourceDestCheckDenied",
				"%s: the source/destination check cannot be %s: %s; allow ec2:DescribeNetworkInterfaceAttribute and "+
					"ec2:ModifyNetworkInterfaceAttribute (see node-agent iam-policy), or use --source-dest-check=unchanged",
				setting.Resource, want, awsapi.Code(err)))
		default:
			klog.FromContext(ctx).V(2).Info("EC2 call failed", "eni", eni, "err", err)
			warnings = append(warnings, report.Warn("SourceDestCheckFailed",
				"%s: the source/destination check is not %s yet, and the agent will try again: %s", setting.Resource, want, awsapi.Message(err)))
			// EC2 may not know a new ENI yet.
			again = again || !awsapi.IsPermanent(err) || awsapi.IsNotFound(err)
		}
	}
	return warnings, again
}

func (k *Keeper) keep(ctx context.Context, region, eni string, setting drift.Setting, want State) (err error) {
	if k.ec2 == nil {
		if k.ec2, err = k.Connect(ctx, region); err != nil {
			return err
		}
	}
	have, err := k.read(ctx, eni)
	if err != nil {
		return err
	}
	if have == want {
		k.Guard.Right(setting, string(want))
		return nil
	}
	if !k.Guard.Wrong(setting, string(want)) {
		return errContested
	}
	_, err = k.ec2.ModifyNetworkInterfaceAttribute(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{
		NetworkInterfaceId: &eni,
		SourceDestCheck:    &types.AttributeBooleanValue{Value: new(want == Enabled)},
	})
	if err != nil {
		return err
	}
	k.unconfirmed[eni] = write{want, time.Now()}
	k.Guard.Right(setting, string(want))
	klog.FromContext(ctx).Info("Set the source/destination check", "eni", eni, "state", want)
	return nil
}

// read returns the ENI's state. A recent write of ours outweighs a read that does not show it.
func (k *Keeper) read(ctx context.Context, eni string) (State, error) {
	out, err := k.ec2.DescribeNetworkInterfaceAttribute(ctx, &ec2.DescribeNetworkInterfaceAttributeInput{
		NetworkInterfaceId: &eni,
		Attribute:          types.NetworkInterfaceAttributeSourceDestCheck,
	})
	if err != nil {
		return "", err
	}
	if out.SourceDestCheck == nil || out.SourceDestCheck.Value == nil {
		return "", errors.New("EC2's answer lacks the attribute")
	}
	state := Disabled
	if *out.SourceDestCheck.Value {
		state = Enabled
	}
	if last, ok := k.unconfirmed[eni]; ok && last.state != state && time.Since(last.at) < min(staleFor, k.Resync) {
		return last.state, nil
	}
	delete(k.unconfirmed, eni)
	return state, nil
}
