package srcdst_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/host/srcdst"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// rig is a running Keeper of an instance with two ENIs, in virtual time.
type rig struct {
	*awssim.Sim
	t        *testing.T
	instance awssim.Instance
	keeper   *srcdst.Keeper

	mu       sync.Mutex
	warnings []report.Warning
}

func withRig(t *testing.T, state srcdst.State, period time.Duration, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Sim: awssim.New(awssim.Options{}), t: t}
		eni := awssim.ENI{Subnet: r.AddCluster("example").Private[0].ID}
		r.instance = r.AddInstance(awssim.Instance{ENIs: []awssim.ENI{eni, eni}})
		r.keeper = srcdst.NewKeeper(srcdst.Config{
			Default: state, Period: period, Guard: drift.NewGuard(nil),
			Connect: func(context.Context, string) (srcdst.EC2, error) {
				return awsapi.FromConfig(r.Config("AKIANODE"), awsapi.Options{}).EC2, nil
			},
			Warn: func(_ context.Context, warnings []report.Warning) {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.warnings = warnings
			},
		})
		go func() {
			if err := r.keeper.Run(t.Context()); err != nil {
				t.Error(err)
			}
		}()
		test(r)
	})
}

func (r *rig) label(value string) {
	r.keeper.SetTarget(srcdst.Target{ENIs: []string{r.instance.ENIs[0].ID, r.instance.ENIs[1].ID}, Label: value})
}

func (r *rig) undo() {
	r.UpdateInstance(r.instance.ID, func(i *awssim.Instance) { i.ENIs[0].NoSourceDestCheck = false })
}

// after lets time pass, and checks the ENIs, the writes since the last check, and the warnings' reasons.
func (r *rig) after(d time.Duration, disabled []bool, writes int, reasons string) awssim.Calls {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	enis, calls := r.Instance(r.instance.ID).ENIs, r.ResetCalls()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, w := range r.warnings {
		got = append(got, w.Reason)
	}
	state := []bool{enis[0].NoSourceDestCheck, enis[1].NoSourceDestCheck}
	if !slices.Equal(state, disabled) || len(calls.Writes()) != writes || strings.Join(got, " ") != reasons {
		r.t.Fatalf("disabled %v, warnings %v, calls:\n%s\nwant %v, %q and %d writes", state, r.warnings, calls, disabled, reasons, writes)
	}
	return calls
}

var both, neither, onlySecond = []bool{true, true}, []bool{false, false}, []bool{false, true}

func TestUnchangedMakesNoCallUntilALabelAsks(t *testing.T) {
	withRig(t, srcdst.Unchanged, 30*time.Minute, func(r *rig) {
		r.label("")
		if calls := r.after(time.Hour, neither, 0, ""); len(calls) > 0 {
			r.t.Errorf("called %s", calls)
		}
		r.label("enabled")
		r.after(time.Second, neither, 0, "")
		r.label("DISABLED")
		r.after(time.Second, both, 2, "")
		r.label("true")
		r.after(time.Second, both, 0, "InvalidSourceDestCheck")
		r.label("")
		r.after(time.Hour, both, 0, "")
	})
}

func TestDriftIsRepairedWithinThePeriodAndIdleLooksAreFew(t *testing.T) {
	withRig(t, srcdst.Disabled, 30*time.Minute, func(r *rig) {
		r.label("")
		r.after(time.Minute, both, 2, "")
		r.undo()
		r.after(30*time.Minute, both, 1, "")
		r.label("") // as at each sync of the Node
		if reads := len(r.after(10*time.Hour, both, 0, "")); reads < 2*20 || reads > 2*26 {
			r.t.Errorf("%d reads of two ENIs in twenty periods", reads)
		}
	})
}

func TestThirdUndoingIsLeftAloneForAnHour(t *testing.T) {
	withRig(t, srcdst.Disabled, time.Minute, func(r *rig) {
		r.label("")
		r.after(2*time.Minute, both, 2, "")
		for range 2 {
			r.undo()
			r.after(2*time.Minute, both, 1, "")
		}
		r.undo()
		r.after(59*time.Minute, onlySecond, 0, "SettingContested")
		r.after(4*time.Minute, both, 1, "")
	})
}

func TestStaleReadDoesNotHideALabelThatFlipsBack(t *testing.T) {
	withRig(t, srcdst.Disabled, 30*time.Minute, func(r *rig) {
		r.Inject(awssim.Fault{Action: "Describe*", Stale: 20 * time.Second})
		r.label("")
		r.after(time.Second, both, 2, "")
		r.label("enabled")
		r.after(time.Second, neither, 2, "")
	})
}

func TestDeniedENIWaitsForThePeriodAndHoldsUpNoOther(t *testing.T) {
	withRig(t, srcdst.Disabled, 30*time.Minute, func(r *rig) {
		allow := r.Inject(awssim.Fault{Action: "Modify*", Mentions: r.instance.ENIs[0].ID, Fail: awssim.Denied})
		r.label("")
		r.after(20*time.Minute, onlySecond, 2, "SourceDestCheckDenied")
		allow()
		r.after(10*time.Minute, both, 1, "")
	})
}

func TestPassingFailureIsRetriedSoon(t *testing.T) {
	for _, failure := range []awssim.Failure{awssim.Internal, awssim.Throttled, awssim.Code("InvalidNetworkInterfaceID.NotFound")} {
		withRig(t, srcdst.Disabled, 30*time.Minute, func(r *rig) {
			mend := r.Inject(awssim.Fault{Fail: failure})
			r.label("")
			r.after(time.Minute, neither, 0, "SourceDestCheckFailed SourceDestCheckFailed")
			mend()
			r.after(2*time.Minute, both, 2, "")
		})
	}
}
