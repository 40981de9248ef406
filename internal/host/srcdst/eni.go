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

var errContested = errors.New("contested")

// syncENIs gives each ENI the wanted state. It also returns an error that trying again soon may cure.
func (k *Keeper) syncENIs(ctx context.Context, target Target) (warnings []report.Warning, transient error) {
	want, warnings := wantedState(target.Label, k.Default)
	for _, eni := range target.ENIs {
		setting := drift.Setting{Kind: drift.SourceDestCheck, Resource: "ENI " + eni, Name: "the source/destination check"}
		if want == Unchanged {
			k.Guard.Forget(setting.Resource)
			continue
		}
		switch err := k.syncENI(ctx, target.Region, eni, setting, want); {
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
			if !awsapi.IsPermanent(err) {
				transient = err
			}
		}
	}
	return warnings, transient
}

func (k *Keeper) syncENI(ctx context.Context, region, eni string, setting drift.Setting, want State) (err error) {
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
	k.unconfirmed.Put(eni, want)
	k.Guard.Right(setting, string(want))
	klog.FromContext(ctx).Info("Set the source/destination check", "eni", eni, "state", want)
	return nil
}

// read returns the ENI's state. EC2's reads can lag behind a write, so a recent write of ours is
// believed until a read shows it or settle.Window has passed.
func (k *Keeper) read(ctx context.Context, eni string) (State, error) {
	written, recently := k.unconfirmed.MissedBy(time.Now())[eni]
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
	if recently && written != state {
		return written, nil
	}
	k.unconfirmed.Forget(eni)
	return state, nil
}
