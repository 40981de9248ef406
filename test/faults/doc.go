// Package faults takes the whole leader through random histories, in virtual
// time. A history mixes changes of Nodes and Services with failures of AWS, of
// the API server and of the leader itself.
//
// A model, which shares no logic with the agent, says what the design promises.
// Around every write to AWS it opens a connection for each client of each family,
// down to the pods, and checks that none was cut off, nothing foreign touched and
// nothing doubled. A write is excused only by what an injected fault has really
// kept from the leader. When the faults stop, the account must converge and then
// stay quiet, also under a new leader. When the Services have gone, nothing of
// theirs may be left. docs/testing.md lists the rules and the allowances.
//
// A seed fixes a history's steps and their times. It does not fix the order of
// the leader's goroutines, so a failure that needs a race may take a few replays.
package faults
