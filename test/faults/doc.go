// Package faults takes the whole leader through random histories, in virtual
// time. A history mixes changes of Nodes and Services with failures of AWS, of
// the API server and of the leader itself.
//
// A model, which shares no logic with the agent, says what the design promises.
// After every write to AWS it checks that nothing foreign was touched, no serving
// member deregistered, nothing in use deleted and nothing doubled. When the
// faults stop, the account must converge and then stay quiet, also under a new
// leader. When the Services have gone, nothing of theirs may be left.
//
// A seed fixes a history's steps and their times. It does not fix the order of
// the leader's goroutines, so a failure that needs a race may take a few replays.
package faults
