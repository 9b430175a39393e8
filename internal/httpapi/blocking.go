package httpapi

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/usher/usher/state"
)

// How long a blocking query is held, as in Nomad.
const (
	defaultWait = 5 * time.Minute
	maxWait     = 10 * time.Minute
)

// watch returns the index at which an answer last changed, and a channel that
// closes once it may have changed again. It must not scan: it runs at every wake-up.
type watch func(*state.View) (index uint64, changed <-chan struct{})

// read returns the view to answer from, and sets the headers of a read. With
// ?index=N it first waits, for up to ?wait, until what is watched has passed N.
func (r *request) read(watch watch) (*state.View, error) {
	after, wait, err := r.blocking()
	if err != nil {
		return nil, err
	}
	view := r.store.View()
	index, changed := watch(view)
	if max(index, 1) <= after {
		ctx, cancel := context.WithTimeout(r.Context(), wait)
		defer cancel()
		for waiting := true; waiting && max(index, 1) <= after; {
			select {
			case <-changed:
			case <-view.Replaced():
				waiting = false
			case <-ctx.Done():
				waiting = false
			}
			view = r.store.View()
			index, changed = watch(view)
		}
	}
	r.describeRead(index)
	return view, nil
}

func (r *request) blocking() (after uint64, wait time.Duration, err error) {
	index, err := r.number("index")
	if err != nil {
		return 0, 0, err
	}
	if wait, err = time.ParseDuration(cmp.Or(r.param("wait"), "0")); err != nil || wait < 0 {
		return 0, 0, invalid("wait must be a duration such as 30s, not %.40q", r.param("wait"))
	}
	wait = min(cmp.Or(wait, defaultWait), maxWait)
	// The jitter keeps clients that started together from returning together.
	return uint64(index), wait + rand.N(wait/16+1), nil
}

// describeRead sets the headers without which Nomad's client takes no answer.
func (r *request) describeRead(index uint64) {
	r.setIndex(index)
	r.w.Header().Set("X-Nomad-KnownLeader", strconv.FormatBool(r.node.Leader() != ""))
	r.w.Header().Set("X-Nomad-LastContact", strconv.FormatInt(r.node.LastContact().Milliseconds(), 10))
}

// watchTable watches one of the header's indexes.
func watchTable(index func(*state.Header) uint64) watch {
	return func(view *state.View) (uint64, <-chan struct{}) { return index(view.Header()), view.Outdated() }
}

var (
	watchJobs        = watchTable((*state.Header).GetJobsIndex)
	watchAllocations = watchTable((*state.Header).GetAllocationsIndex)
	watchNamespaces  = watchTable((*state.Header).GetNamespacesIndex)
	// What is said of a queue follows from its config, its jobs and their allocations.
	watchQueues = watchTable(func(h *state.Header) uint64 { return max(h.QueuesIndex, h.JobsIndex, h.AllocationsIndex) })
)

// watchJob is woken by one job alone, however busy the others are.
func watchJob(namespace, id string) watch {
	return func(view *state.View) (uint64, <-chan struct{}) {
		if view.ChildBatch(namespace, id) != nil {
			return watchJobs(view)
		}
		return cmp.Or(view.Job(namespace, id).GetModifyIndex(), view.Header().JobsIndex), view.WatchJob(namespace, id)
	}
}

func watchAllocation(id string) watch {
	return func(view *state.View) (uint64, <-chan struct{}) {
		return cmp.Or(view.Allocation(id).GetModifyIndex(), view.Header().AllocationsIndex), view.WatchAllocation(id)
	}
}
