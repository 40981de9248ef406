// Package lbsync keeps ELBv2 target groups in step with a cluster's Nodes.
//
// The caller says with [Syncer.Bind] which groups serve which Service. The
// Syncer decides from its caches which nodes belong in each group, so a node
// that joins or leaves costs one write for each group and no ELB read.
//
// It keeps two records in ConfigMaps: a ledger of the nodes that EC2 has
// confirmed, and the bindings. A target is the Syncer's own if its instance or
// address is in the ledger and its port is a binding's node port. In a
// provisioned group, any port counts. The Syncer deregisters no other target.
// It writes a record before the call that needs it, and deletes the record only
// when no group holds its targets, so the process may be killed at any point.
//
// A group of [PodIPs] has the same reader, writer and share of the quota. The
// Syncer watches no Pod: the caller gives it a Service's with [Syncer.Supply],
// and a third record says which of their addresses and ports are its own.
//
// Only one Syncer may run in a cluster at a time; electing it is the caller's job.
package lbsync
