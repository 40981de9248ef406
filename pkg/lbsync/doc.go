// Package lbsync keeps ELBv2 target groups in step with a cluster's Nodes.
//
// The caller says with [Syncer.Bind] which groups serve which Service. The
// Syncer decides from its caches which nodes belong in each group, so a node
// that joins or leaves costs one write for each group and no ELB read.
//
// It keeps two records in ConfigMaps: a ledger of the nodes that EC2 has
// confirmed, and the bindings. Its own targets are their product: a ledger's
// instance or address on a binding's node port or, in a provisioned group, on
// any port. It deregisters no other. A record is written before the call that
// needs it, and pruned only after every group has let go, so the process may be
// killed at any point.
//
// Only one Syncer may run in a cluster at a time; electing it is the caller's job.
package lbsync
