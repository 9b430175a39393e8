package httpapi

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

// maxRunRows keeps the page of a large array from slowing as its indices finish.
var maxRunRows = 10_000

// readRun looks at the job's allocations, and at no other job.
func readRun(r *request) (any, error) {
	size, err := r.frontSize()
	if err != nil {
		return nil, err
	}
	from, err := r.numberedToken()
	if err != nil {
		return nil, err
	}
	view, job, absent := r.readNamedJob()
	if view == nil {
		return nil, absent
	}
	record, latest, err := r.recordOfRun(view, job)
	if err != nil {
		return nil, err
	} else if job == nil && record == nil {
		return nil, absent
	}

	run := &api.Run{Latest: latest, Allocations: []api.RunAllocation{}}
	var rows []*state.Allocation
	for row := range r.allocationsOf(view, job, 0) {
		if run.Partial = len(rows) == maxRunRows && latest && !job.Spec.Gang; run.Partial {
			break
		}
		if rows = append(rows, row); len(rows)%16 == 0 {
			if err := r.spend(1); err != nil {
				return nil, err
			}
		}
	}
	var tries []convert.Try
	switch {
	case run.Partial:
		tries, _ = convert.TriesOfJob(job, r.sampleOfRun(view, job, rows))
		run.Counts = convert.CountsOfJob(job)
	case job != nil && latest:
		tries, run.Counts = convert.TriesOfJob(job, rows)
	default:
		tries, run.Counts = convert.TriesOfRecord(record, rows)
	}
	if record != nil {
		run.Record = r.specs(view).Record(record)
	}
	if job.OnTimetable() {
		run.NextLaunch, _ = jobspec.NextLaunch(job.Spec.Periodic, time.Unix(0, job.Children.LaunchTime))
	}

	specs := r.specs(view)
	first := func(wanted func(convert.Try) bool) *api.RunAllocation {
		if at := slices.IndexFunc(tries, wanted); at >= 0 {
			return specs.RunAllocation(tries[at])
		}
		return nil
	}
	named := r.param("allocation")
	run.Total, run.Lead, run.Named = len(tries), first(convert.Try.MayLead), first(func(t convert.Try) bool { return t.Id == named })
	page := tries[min(from, int64(len(tries))):]
	if len(page) > size {
		page = page[:size]
		r.w.Header().Set("X-Nomad-NextToken", strconv.FormatInt(from+int64(size), 10))
	}
	for _, try := range page {
		run.Allocations = append(run.Allocations, *specs.RunAllocation(try))
	}
	return run, nil
}

// sampleOfRun adds the allocations of most interest to a job's first ones, and drops the failures that have been tried again.
func (r *request) sampleOfRun(view *state.View, job *state.Job, first []*state.Allocation) []*state.Allocation {
	more := append(slices.Collect(view.LiveAllocationsOf(job)), view.Allocation(r.param("allocation")))
	for _, progress := range job.Progress {
		for _, reason := range progress.Marks.GetReasons() {
			more = append(more, view.Allocation(reason.FirstAllocation))
		}
	}
	rows := append(first, slices.DeleteFunc(more, func(row *state.Allocation) bool {
		return row == nil || row.JobSerial != job.Serial || !r.seesAllocation(view, row)
	})...)
	slices.SortFunc(rows, func(a, b *state.Allocation) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return slices.DeleteFunc(slices.CompactFunc(rows, func(a, b *state.Allocation) bool { return a.Sequence == b.Sequence }), func(row *state.Allocation) bool {
		group := job.Spec.GroupIndex(row.Group)
		return group < 0 || !row.Live() && row.State() != state.Allocation_SUCCEEDED && !job.Progress[group].Marks.HasEnded(row.Index)
	})
}

// recordOfRun returns the record that ?record numbers, or else that of the latest run if it has ended.
func (r *request) recordOfRun(view *state.View, job *state.Job) (record *state.Record, latest bool, err error) {
	var last *state.Record
	if job == nil || job.Finished() && !job.IsParent() {
		last = r.record(view)
	}
	if r.param("record") == "" {
		return last, true, nil
	}
	wanted, err := r.number("record")
	if err != nil {
		return nil, false, err
	}
	for number, row := range view.History(state.HistoryQuery{From: uint64(wanted)}) {
		if number != uint64(wanted) || row.Namespace != r.namespace() || row.JobId != r.name || !r.seesRecord(row) {
			break
		}
		return row, row.EqualVT(last), nil
	}
	return nil, false, notFound("record %d of the history is not a run of job %.300q, or is no longer kept: leave it out for the latest run", wanted, r.name)
}

const maxFollowersNamed = 10

func readFollowers(r *request) (any, error) {
	view, job, err := r.readNamedJob()
	if err != nil {
		return nil, err
	}
	spoilt, followers := []string{job.Id}, map[string][]*state.Job{}
	for other := range view.Followers(job.Namespace) {
		if err := r.spend(1); err != nil {
			return nil, err
		}
		for _, dependency := range other.Awaiting {
			if !dependency.AnyOutcome && !dependency.OnFailure {
				followers[dependency.JobId] = append(followers[dependency.JobId], other)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(followers)) {
		if child := view.Job(job.Namespace, id); child.GetParentId() == job.Id {
			spoilt = append(spoilt, id)
		}
	}
	answer, counted := &api.Followers{IDs: []string{}}, map[*state.Job]bool{}
	for ; len(spoilt) > 0; spoilt = spoilt[1:] {
		for _, follower := range followers[spoilt[0]] {
			if counted[follower] || follower.ParentId == job.Id {
				continue
			}
			counted[follower], spoilt = true, append(spoilt, follower.Id)
			if len(answer.IDs) < maxFollowersNamed && r.caller().Sees(view, follower) {
				answer.IDs = append(answer.IDs, follower.Id)
			}
		}
	}
	answer.Count = len(counted)
	return answer, nil
}
