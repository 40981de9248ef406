// Package accelerator keeps an AWS Global Accelerator in front of a Service's NLB.
//
// An accelerator is billed by the hour and its addresses cannot be got back, so
// the package checks all that can be known before it creates one, finds what it
// made by name and tags, and changes it in place. Only [Manager.Delete] deletes
// an accelerator. The NLB is only ever read. Traffic dials, weights, other
// endpoints and other regions' endpoint groups are left as they are.
package accelerator
