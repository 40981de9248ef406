// Package nodeip chooses the one or two addresses by which Kubernetes knows a
// node: its [Pair].
//
// An address is a candidate only if the cloud lists it for an interface and the
// host's link with that interface's MAC holds it in a usable state. That leaves
// out both the addresses of pods, which only the cloud knows, and those of CNI
// plugins and floating addresses, which only the kernel knows.
//
// [ParseSpec] reads the --node-ip grammar. [ReadLinks] and [Watch] ask the
// kernel, need no capability, and work on Linux only. [Policy.Choose] is pure,
// and says why each address won or lost. The package changes nothing on the
// host, and imports neither client-go nor the AWS SDK.
package nodeip
