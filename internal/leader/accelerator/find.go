package accelerator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// maxPage is the most that a list gives; its default is ten.
const maxPage = 100

// errNotVisible is for a read that cannot be believed yet.
var errNotVisible = reconcile.NotYet(reconcile.Wait{Until: "AWS shows the accelerator"})

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// nameFor leaves out the cluster's UID, so that a rebuilt cluster meets what its
// predecessor made. The hash keeps apart what the cut to 64 characters would merge.
func nameFor(cluster, service string) string {
	words := notInName.ReplaceAllString(cluster+"-"+service, "-")
	sum := sha256.Sum256([]byte(cluster + "\x00" + service))
	return fmt.Sprintf("k8s-%s-%x", strings.Trim(words[:min(len(words), 49)], "-"), sum[:5])
}

// found holds the accelerators that concern a Service.
type found struct {
	// ours has the oldest first. The agent makes one, but anyone can copy tags.
	ours []*accelerator
	// rival has the Service's name or tags, and is not ours.
	rival *accelerator
}

func (f found) oldest() *accelerator {
	if len(f.ours) == 0 {
		return nil
	}
	return f.ours[0]
}

// find looks for a Service's accelerator where it was last, or else among all.
func (m *Manager) find(ctx context.Context, service string, c *serviceCache) (found, error) {
	c.readAt = time.Now()
	if c.arn != "" {
		acc, err := m.describe(ctx, c.arn)
		switch {
		case err == nil && m.cfg.Cluster.Owns(acc.tags, service) == keys.Ours:
			return found{ours: []*accelerator{acc}}, nil
		case err != nil && !awsapi.IsNotFound(err):
			return found{}, err
		case !m.lastCreate(service, c).ShownBy(c.readAt):
			return found{}, errNotVisible
		case err == nil:
			return found{rival: acc}, nil
		}
		c.arn, c.generation, c.goal = "", c.generation+1, nil
	}
	f, err := m.search(ctx, service)
	if len(f.ours) == 1 {
		c.arn = f.ours[0].ARN
	}
	return f, err
}

// search goes by tags as well as by name, since an accelerator can be renamed.
func (m *Manager) search(ctx context.Context, service string) (found, error) {
	name := nameFor(m.cfg.Cluster.Name, service)
	all, err := m.list(ctx, func(acc *accelerator) bool {
		// One that has passed to a shared NLB keeps the name of the Service that it was made for.
		return acc.Name == name && !strings.Contains(acc.tags[keys.ServiceTag], keys.SharedInfix) || m.cfg.Cluster.Owns(acc.tags, service) != keys.Foreign
	})
	var f found
	for _, acc := range all {
		if m.cfg.Cluster.Owns(acc.tags, service) == keys.Ours {
			f.ours = append(f.ours, acc)
		} else {
			f.rival = acc
		}
	}
	return f, err
}

// list returns the accelerators that match, oldest first and with current tags.
// The tags of the rest are read once.
func (m *Manager) list(ctx context.Context, match func(*accelerator) bool) ([]*accelerator, error) {
	if !m.cfg.AWS.HasAccelerators() {
		return nil, nil
	}
	began := time.Now()
	pages := ga.NewListAcceleratorsPaginator(m.cfg.AWS.Accelerator, &ga.ListAcceleratorsInput{MaxResults: aws.Int32(maxPage)})
	listed, err := awsapi.Collect(ctx, "accelerators", pages, func(page *ga.ListAcceleratorsOutput) []gatypes.Accelerator { return page.Accelerators })
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	maps.DeleteFunc(m.tags, func(arn string, _ map[string]string) bool {
		return !slices.ContainsFunc(listed, func(a gatypes.Accelerator) bool { return aws.ToString(a.AcceleratorArn) == arn })
	})
	// Lists run at once and end in any order, so deletions are kept for longer than this one needs.
	knownTags, deleted := maps.Clone(m.tags), m.deleted.MissedBy(began.Add(-recallFor))
	m.mu.Unlock()
	slices.SortFunc(listed, func(a, b gatypes.Accelerator) int {
		return cmp.Or(aws.ToTime(a.CreatedTime).Compare(aws.ToTime(b.CreatedTime)), cmp.Compare(aws.ToString(a.AcceleratorArn), aws.ToString(b.AcceleratorArn)))
	})

	var matches []*accelerator
	for i := range listed {
		acc := acceleratorOf(&listed[i])
		tags, known := knownTags[acc.ARN]
		acc.tags = tags
		suspect := match(acc)
		if deleted[acc.ARN] || known && !suspect {
			continue
		}
		switch err := m.readTags(ctx, acc); {
		case err == nil && match(acc):
			matches = append(matches, acc)
		case err == nil:
		case !suspect && (awsapi.IsNotFound(err) || awsapi.IsDenied(err)):
			// Somebody else's accelerator must not hold up ours.
		case awsapi.IsNotFound(err):
			return nil, errNotVisible
		default:
			return nil, err
		}
	}
	return matches, nil
}

// refusal says why the Service cannot have an accelerator beside f.rival, if there is one.
func (f found) refusal(cluster keys.Cluster, service string) error {
	if f.rival == nil || len(f.ours) > 0 {
		return nil
	}
	retag := fmt.Sprintf("aws globalaccelerator tag-resource --region us-west-2 --resource-arn %s --tags Key=%s,Value=%s",
		f.rival.ARN, keys.ClusterUIDTag, cluster.UID)
	if cluster.Owns(f.rival.tags, service) == keys.Namesake {
		return report.Refuse("NamesakeCluster",
			"Service %s: accelerator %s belongs to another cluster named %q (UID %q); if this cluster replaces that one, take it over with: %s",
			service, f.rival.Name, cluster.Name, f.rival.tags[keys.ClusterUIDTag], retag)
	}
	return report.Refuse("NameTaken",
		"Service %s: accelerator %s is in the place of its own but lacks its tags, and a second one would be billed too; rename it, or hand it over with: %s Key=%s,Value=%s Key=%s,Value=%s",
		service, f.rival.Name, retag, keys.ClusterTag, cluster.Name, keys.ServiceTag, service)
}

// List returns all the accelerators that this cluster made. One whose Service
// is gone is an orphan.
func (m *Manager) List(ctx context.Context) ([]Info, error) {
	all, err := m.list(ctx, func(acc *accelerator) bool {
		return m.cfg.Cluster.Owns(acc.tags, acc.tags[keys.ServiceTag]) == keys.Ours
	})
	infos := make([]Info, len(all))
	for i, acc := range all {
		infos[i] = acc.Info
	}
	return infos, err
}
