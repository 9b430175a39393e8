package allocator

import "cmp"

// Final reports whether the state is an outcome, after which nothing changes.
func (s State) Final() bool { return s >= State_STATE_SUCCEEDED }

// Before reports whether f belongs to an earlier leader than other does.
func (f *Fence) Before(other *Fence) bool {
	return cmp.Or(cmp.Compare(f.GetEpoch(), other.GetEpoch()), cmp.Compare(f.GetTerm(), other.GetTerm())) < 0
}
