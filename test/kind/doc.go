// Package kind tests the shipped image and manifests on real kubelets, in a
// dual-stack kind cluster. Run it with `make e2e`.
//
// AWS is simulated. Each node has its IMDS and the AWS API on its loopback. Load
// balancers and their clients live in one more container on the nodes' network.
// The tests open sockets and set routes inside these containers only.
package kind
