package scheduler

import "github.com/usher/usher/state"

// runningJob is a job that has holdings.
type runningJob struct {
	// job is nil once it has been purged.
	job     *state.Job
	members []*holding
}

// running finds the holdings by what preemption asks of them.
type running struct {
	jobs map[uint64]*runningJob
	// leaving are being stopped, and nominees have yet to start.
	leaving, nominees map[*holding]struct{}
}

func newRunning() running {
	return running{jobs: map[uint64]*runningJob{}, leaving: map[*holding]struct{}{}, nominees: map[*holding]struct{}{}}
}

// enlist takes in a new holding's row.
func (r *running) enlist(h *holding, row *state.Allocation) {
	if h.of = r.jobs[row.JobSerial]; h.of == nil {
		h.of = &runningJob{}
		r.jobs[row.JobSerial] = h.of
	}
	h.inJob, h.of.members = len(h.of.members), append(h.of.members, h)
	h.onNode, h.node.tasks = len(h.node.tasks), append(h.node.tasks, h)
	r.sort(h, row)
}

// sort takes in a holding's latest row.
func (r *running) sort(h *holding, row *state.Allocation) {
	r.unsort(h)
	h.row, h.node.easiest.until = row, 0
	if row.Nomination != nil {
		r.nominees[h] = struct{}{}
	} else if row.StopReason != "" {
		r.leaving[h] = struct{}{}
	}
}

func (r *running) unsort(h *holding) {
	if h.row != nil && !h.settled() {
		delete(r.leaving, h)
		delete(r.nominees, h)
	}
}

func (r *running) discharge(h *holding) {
	if h.of == nil { // A forecast keeps no lists.
		return
	}
	r.unsort(h)
	last := h.of.members[len(h.of.members)-1]
	last.inJob, h.of.members = h.inJob, replaced(h.of.members, h.inJob)
	last = h.node.tasks[len(h.node.tasks)-1]
	last.onNode, h.node.tasks = h.onNode, replaced(h.node.tasks, h.onNode)
	if len(h.of.members) == 0 {
		delete(r.jobs, h.row.JobSerial)
	}
	h.of, h.node.easiest.until = nil, 0
}

// replaced gives a place to the last holding.
func replaced(holdings []*holding, at int) []*holding {
	last := len(holdings) - 1
	if last == 0 {
		return nil
	}
	holdings[at], holdings[last] = holdings[last], nil
	return holdings[:last]
}

// settled reports whether a holding is neither coming nor going.
func (h *holding) settled() bool { return h.row.Nomination == nil && h.row.StopReason == "" }

// unit returns the holdings that can only be evicted together with one.
func (h *holding) unit() []*holding {
	if !h.of.job.GetSpec().GetGang() {
		return h.of.members[h.inJob : h.inJob+1]
	}
	return h.of.members
}
