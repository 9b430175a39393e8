// Package broker answers one question for one queue: who is next?
//
// A job's score is its base priority plus each weight times its factor. Factors
// arrive ahead of time as curves, so a score is a known function of time, the expected
// run time and the tenant's share, and the order is exact at every instant with no rescoring.
//
// Jobs of one owner, shape and expected run time form a class, held in a kinetic tournament
// tree. Each owner holds its classes in another. Owners are the leaves of the tenant tree, each
// level of which finds the child whose best job is best once its share's part is added.
// A tenant's caps close gates, at which its classes stand. For backfill,
// the classes also stand on shelves, which find what fits without visiting the rest.
//
// It keeps a card of 64 bytes for each job, and looks the row up in the state when it needs more.
//
// The broker is pure, and disposable: a new leader builds one from the state.
// Times are queue time, in milliseconds. It is not safe for concurrent use,
// but a Snapshot of it is.
package broker
