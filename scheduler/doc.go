// Package scheduler turns one queue's order into plans: it fits the head onto
// a node, reserves room for a head that does not fit, backfills around the
// reservation, and decides what is retried.
//
// It is pure: time and events go in as values and a plan comes out, so the
// server and the simulator are two shells around the same decisions. A shell
// repeats these steps:
//
//  1. Observe every change to the state, in order, and pass on the allocator's capacity.
//  2. Answer the Unscored questions. Those from Stale may be answered at leisure.
//  3. Call Plan, and commit the plan if there is one.
//  4. Wait for an event or for WakeAt, unless there was a plan.
//
// The changes that it observes in step 1 must reach past the commit or refusal
// of the last plan. Whatever that plan placed and the state did not is undone.
//
// One that only does steps 1 and 2 is a standby: see StandBy.
//
// Times are queue time, in milliseconds. A Scheduler is not safe for
// concurrent use, but a Snapshot of it is.
package scheduler
