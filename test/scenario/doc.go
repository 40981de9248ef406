// Package scenario drives the built agent on the test bed and asserts on what
// comes of it: in Kubernetes, in AWS and for clients.
//
// What is exported here needs only a [bed.Cluster], and also runs on kind.
package scenario
