package bed

import "net/http"

// ServeAWS makes handler, in place of the simulator, answer the EC2 and ELB calls
// of processes that start on the node from now on.
func (n *Node) ServeAWS(handler http.Handler) { n.awsURL = n.bed.serve(n.Host, handler, nil) }

// ServeIMDS is [Node.ServeAWS] for instance metadata.
func (n *Node) ServeIMDS(handler http.Handler) { n.imdsURL = n.bed.serve(n.Host, handler, nil) }
