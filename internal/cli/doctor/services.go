package doctor

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/serving"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
)

func (c *cluster) ours() (services []*v1.Service) {
	for i := range c.Services {
		if c.Serves(&c.Services[i]) {
			services = append(services, &c.Services[i])
		}
	}
	return services
}

// diagnose follows the paths of the agent's Services once, for all checks.
func (c *cluster) diagnose(ctx context.Context) (map[string]diagnosis.Diagnosis, error) {
	c.diagnosing.Do(func() { c.diagnoses, c.diagnosisErr = c.Diagnose(ctx, c.ours()) })
	return c.diagnoses, c.diagnosisErr
}

// checkServices follows each Service's path, as status does. What several Services share is said once.
func (c *cluster) checkServices(ctx context.Context, _ *awsapi.Clients) (findings []Finding, err error) {
	ours := c.ours()
	if len(ours) == 0 {
		return []Finding{OK("no Service is the agent's")}, nil
	}
	if _, err := c.Identity(); err != nil {
		return []Finding{Skipped("the cluster cannot be found in AWS")}, nil //nolint:nilerr // cluster-tags reports the cause
	}
	live, err := c.diagnose(ctx)
	if err != nil {
		return nil, err
	}
	var distinct []Finding
	names := map[Finding][]string{}
	for _, s := range ours {
		for _, found := range serving.Findings(s, live[inspect.Name(s)]) {
			f := findingOf(found)
			if names[f] == nil {
				distinct = append(distinct, f)
			}
			names[f] = append(names[f], inspect.Name(s))
		}
	}
	for _, f := range distinct {
		sharing := slices.Compact(names[f])
		f.Message, f.Fix = listSome(sharing)+": "+f.Message, cmp.Or(f.Fix, "`node-agent status "+sharing[0]+"` shows the whole path")
		findings = append(findings, f)
	}
	return orOK(findings, "no Service has a broken link"), nil
}

func findingOf(found diagnosis.Finding) Finding {
	f := Finding{Level: LevelWarning, Fix: found.Fix}
	// A Service may be scaled to zero on purpose, which must not fail a script that checks the set-up.
	if found.Severity == diagnosis.Broken && found.Reason != diagnosis.NoReadyPod {
		f.Level = LevelProblem
	}
	found.Fix = ""
	f.Message = found.String()
	return f
}
