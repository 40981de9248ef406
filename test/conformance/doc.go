// Package conformance runs the built agent against two imitations of AWS that
// this project did not write: moto for EC2 and ELB, and amazon-ec2-metadata-mock
// for instance metadata. They catch a misreading of AWS that the agent and
// package awssim share. Run it with `make conformance`.
package conformance
