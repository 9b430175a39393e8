// Package state is usher's replicated state: go-memdb tables, the commands
// that change them, the raft FSM that applies those, and snapshots.
//
// It is pure. A command carries its own times and IDs, so the same log gives
// the same bytes on every server and in the simulator.
//
// Rows that have stopped changing move to an Archive, if the store has one, and are decoded when read.
// So two reads of one row may give different pointers. Rows are shared all the same, and must never be changed in place.
//
// Two clocks appear in names. A field ending in At is queue time, in
// milliseconds, which never runs backwards and drives every decision. One
// ending in Time is wall time, in Unix nanoseconds, for people and timetables.
package state

// Format is the newest version of log entries and snapshots that this build
// reads and writes.
const Format = 2

// FormatOfOwners is the first format in which jobs have owners. Entries from
// before it are applied by the rules that held then, so that a log always gives the same state.
const FormatOfOwners = 2
