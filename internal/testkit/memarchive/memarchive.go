// Package memarchive is a state.Archive in memory, for tests that must have no disk and no goroutine.
package memarchive

import (
	"bytes"
	"iter"
	"slices"

	"github.com/usher/usher/state"
)

// Archive copies itself at every write, so it is for small states. The zero value is empty, and a copy of one is independent.
type Archive struct{ rows rows }

// Write implements state.Archive.
func (a *Archive) Write(edits []state.Edit) state.ArchiveView {
	a.rows = slices.Clone(a.rows)
	for _, edit := range edits {
		at, found := a.rows.find(edit.Key)
		if found {
			a.rows = slices.Delete(a.rows, at, at+1)
		}
		if edit.Value != nil {
			a.rows = slices.Insert(a.rows, at, edit)
		}
	}
	return a.rows
}

// Discard implements state.Archive.
func (*Archive) Discard() {}

// Len returns how many keys there are.
func (a *Archive) Len() int { return len(a.rows) }

type rows []state.Edit

func (r rows) find(key []byte) (int, bool) {
	return slices.BinarySearchFunc(r, key, func(row state.Edit, key []byte) int { return bytes.Compare(row.Key, key) })
}

func (r rows) Get(key []byte) []byte {
	if at, found := r.find(key); found {
		return bytes.Clone(r[at].Value)
	}
	return nil
}

func (r rows) Scan(from, until []byte, reverse bool) iter.Seq2[[]byte, []byte] {
	first, _ := r.find(from)
	end, _ := r.find(until)
	order := slices.All[rows]
	if reverse {
		order = slices.Backward
	}
	return func(yield func([]byte, []byte) bool) {
		for _, row := range order(r[first:end]) {
			if !yield(row.Key, row.Value) {
				return
			}
		}
	}
}
