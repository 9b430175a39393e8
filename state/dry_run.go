package state

import "slices"

// DryRun applies a command to a private copy of the state, which costs
// nothing to make, and returns the views before and after. The command must not
// be an allocator's report, which extends lists that the copy shares, nor a
// dispatch, since the copy knows no idempotency tokens. Nor does it know who waits
// for a job that the command ends.
func (s *Store) DryRun(command *Command) (before, after *View, result *Result, err error) {
	s.published.RLock()
	before = s.view
	scratch := &Store{guard: s.guard, db: s.db.Snapshot(), results: map[string]string{}, lookups: newLookups(), view: copyOf(before)}
	s.published.RUnlock()
	scratch.view.records, scratch.view.receipts, scratch.view.outdated = slices.Clip(before.records), nil, make(chan struct{})
	scratch.view.receiptsWeight = 0
	result, err = scratch.Apply(before.header.Index+1, command)
	return before, scratch.View(), result, err
}
