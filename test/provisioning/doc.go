// Package provisioning tests provisioned load balancers by their effect in the
// simulated account, with the whole leader running in virtual time.
package provisioning
