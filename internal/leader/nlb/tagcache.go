package nlb

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

const (
	// tagBatch is how many resources one DescribeTags takes.
	tagBatch = 20
	// tagLife is the age at which a survey may read a resource's tags again.
	tagLife = 10 * time.Minute
)

// tagCache holds the tags of ELB resources from one survey to the next. ELB's
// lists neither show tags nor filter by them, and a VPC can have thousands of NLBs.
type tagCache struct {
	api awsapi.TagReader

	mu      sync.Mutex
	entries map[string]tagEntry // by ARN
}

type tagEntry struct {
	tags map[string]string
	// gone is true if the resource was listed, and then turned out not to exist.
	gone   bool
	readAt time.Time
}

// get returns the entry of arn or, if there is none, one with the tags of otherwise.
func (c *tagCache) get(arn string, otherwise map[string]string) tagEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, known := c.entries[arn]; known {
		return entry
	}
	return tagEntry{tags: otherwise}
}

// learn reads the tags of those of listed that are new, and one batch of the
// oldest. It forgets whatever is no longer listed.
func (c *tagCache) learn(ctx context.Context, listed sets.Set[string]) error {
	var unknown, old []string
	c.mu.Lock()
	maps.DeleteFunc(c.entries, func(arn string, _ tagEntry) bool { return !listed.Has(arn) })
	for _, arn := range sets.List(listed) {
		if entry, known := c.entries[arn]; !known || entry.gone {
			unknown = append(unknown, arn)
		} else if time.Since(entry.readAt) > tagLife {
			old = append(old, arn)
		}
	}
	slices.SortFunc(old, func(a, b string) int { return c.entries[a].readAt.Compare(c.entries[b].readAt) })
	c.mu.Unlock()
	return c.read(ctx, append(unknown, old[:min(len(old), tagBatch)]...))
}

// refresh reads the tags of those of arns that were last read before since.
func (c *tagCache) refresh(ctx context.Context, arns []string, since time.Time) error {
	return c.read(ctx, slices.DeleteFunc(arns, func(arn string) bool { return c.get(arn, nil).readAt.After(since) }))
}

// read keeps each batch as it arrives, so that a failure loses no earlier one.
func (c *tagCache) read(ctx context.Context, arns []string) error {
	for batch := range slices.Chunk(arns, tagBatch) {
		tags, err := readTags(ctx, c.api, batch)
		if err != nil {
			return err
		}
		c.mu.Lock()
		for _, arn := range batch {
			c.entries[arn] = tagEntry{tags: tags[arn], gone: tags[arn] == nil, readAt: time.Now()}
		}
		c.mu.Unlock()
	}
	return nil
}

// readTags returns tags by ARN, and leaves out what has been deleted since it was
// listed. One such ARN fails a whole call, so it halves the list to find them.
func readTags(ctx context.Context, api awsapi.TagReader, arns []string) (map[string]map[string]string, error) {
	tags, err := awsapi.Tags(ctx, api, arns...)
	if !awsapi.IsNotFound(err) {
		return tags, err
	}
	tags = map[string]map[string]string{}
	if len(arns) == 1 {
		return tags, nil
	}
	for half := range slices.Chunk(arns, (len(arns)+1)/2) {
		some, err := readTags(ctx, api, half)
		if err != nil {
			return nil, err
		}
		maps.Copy(tags, some)
	}
	return tags, nil
}
