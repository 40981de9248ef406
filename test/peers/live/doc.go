// Package live runs the real AWS cloud controller manager and AWS Load Balancer
// Controller on the test bed, and has the built agent adopt what they made.
// `make test-peers CCM=… LBC=…` runs it, and `make record-peers` also rewrites
// the recordings of package peers.
package live
