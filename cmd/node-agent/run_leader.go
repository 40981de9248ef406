package main

import "context"

// runLeader does the leader role until ctx ends.
func runLeader(ctx context.Context, _ leaderInputs) error {
	<-ctx.Done()
	return nil
}
