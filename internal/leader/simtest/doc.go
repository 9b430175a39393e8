// Package simtest runs the real leader, with its plugin host, scheduler and
// state, in virtual time under faults drawn from a seed. Raft, the engine with
// its allocator, and each server's clock are models. It holds only tests.
//
// One goroutine owns the models and the seed. It causes one event, waits until
// every goroutine of the leaders is blocked, and takes what they have asked
// for in a sorted order. So a seed decides the order of all that crosses the
// leader's boundary. It does not decide how the leader's goroutines interleave
// between two events: that is left to the race detector.
package simtest
