package broker

import (
	"math"

	"github.com/usher/usher/state"
)

// family is a parent's children, of which only so many may run at once.
type family struct {
	parent state.JobID
	// limit is the parent's as it is now, so that raising it frees the children that wait. 0 is none.
	limit int32
	// present says that the parent is in this queue.
	present bool
	// running holds serials, so that hearing of a child twice counts it once.
	running map[uint64]struct{}
	entries int
	classes map[*class]struct{}
}

// room returns how many more children may run.
func (f *family) room() int {
	if f == nil || f.limit == 0 {
		return math.MaxInt
	}
	return int(f.limit) - len(f.running)
}

func (f *family) full() bool { return f.room() <= 0 }

// binds reports whether the limit applies to a child. One that already runs may place the rest of its count.
func (f *family) binds(child *profile) bool { return f != nil && f.limit > 0 && child.running == nil }

// observeFamily keeps up with a parent or child, and returns its family.
func (b *Broker) observeFamily(job *state.Job, present bool) *family {
	parent := state.JobID{Namespace: job.Namespace, ID: job.ParentId}
	if job.IsParent() {
		parent = job.Key()
	} else if job.ParentId == "" {
		return nil
	}
	f := b.families[parent]
	if f == nil {
		f = &family{parent: parent, limit: job.Spec.MaxRunning, running: map[uint64]struct{}{}, classes: map[*class]struct{}{}}
		b.families[parent] = f
	}
	wasFull, hadLimit := f.full(), f.limit > 0
	switch {
	case job.IsParent() && present:
		f.present, f.limit = true, job.Spec.MaxRunning
	case job.IsParent():
		f.present = false
	case present && job.Live > 0:
		f.running[job.Serial] = struct{}{}
	default:
		delete(f.running, job.Serial)
	}

	if hadLimit != (f.limit > 0) {
		for c := range cardsOf(b.ledger.pages) {
			if c.family == f {
				b.file(b.entries[c.serial])
			}
		}
	} else if wasFull != f.full() {
		for class := range f.classes {
			class.touch()
		}
	}
	return f
}

func (b *Broker) dropIfUnused(f *family) {
	if f != nil && !f.present && f.entries == 0 && len(f.running) == 0 {
		delete(b.families, f.parent)
	}
}
