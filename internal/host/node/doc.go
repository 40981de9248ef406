// Package node keeps the agent's own Node in line with the host that it runs on.
//
// A [Publisher] writes the pair and the instance's ID as annotations and, where
// it manages the Node, does what a cloud controller manager's node controller
// does. A [Drainer] marks the Node when the instance is about to go. Both share
// a [Watcher], whose one watch is their only request to Kubernetes while nothing
// changes. Neither calls EC2, writes the kubelet's provided-node-ip annotation,
// or takes anything off the Node because a read failed.
package node
