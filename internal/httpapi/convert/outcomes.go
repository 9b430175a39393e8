package convert

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

// Outcomes lists at most so many indices for each reason. It looks at live allocations, and at none that has ended.
func Outcomes(view *state.View, job *state.Job, listed int) *api.Outcomes {
	live := map[string][]int32{}
	for allocation := range view.LiveAllocationsOf(job) {
		live[allocation.Group] = append(live[allocation.Group], allocation.Index)
	}
	o := &api.Outcomes{Retryable: job.Finished() && job.Outcome != state.Job_SUCCEEDED && job.Outcome != state.Job_SKIPPED && !job.IsParent(), Groups: []api.GroupOutcomes{}}
	for i := range job.Progress {
		g := groupOutcomes(job, i, listed)
		g.Grid, g.PerCell = grid(job, i, live[g.Name], g.Waiting > 0)
		o.Groups, o.Retryable = append(o.Groups, g), o.Retryable || len(g.Failures) > 0 && !job.Stopped
	}
	return o
}

// CountsOfJob counts a job's indices by state as TriesOfJob does, but looks at no allocation.
func CountsOfJob(job *state.Job) map[string]int {
	counts := map[string]int{}
	for i, p := range job.Progress {
		g := groupOutcomes(job, i, 0)
		for word, count := range map[string]int{"starting": int(p.Starting), "running": int(p.Running), "waiting": g.Waiting, "succeeded": g.Succeeded} {
			counts[word] += count
		}
		for _, f := range g.Failures {
			counts[string(f.Outcome)] += f.Count
		}
	}
	total, _ := job.Spec.Totals()
	return complete(counts, total)
}

func groupOutcomes(job *state.Job, group, listed int) api.GroupOutcomes {
	spec, p := job.Spec.Groups[group], job.Progress[group]
	g := api.GroupOutcomes{Name: spec.Name, Array: spec.Array, Count: int(spec.Count), Throttle: int(spec.Throttle), Running: int(p.Starting + p.Running)}
	for _, after := range spec.After {
		names := &g.After
		if after.AnyOutcome {
			names = &g.AfterAny
		} else if after.OnFailure {
			names = &g.AfterFailure
		}
		*names = append(*names, job.Spec.Groups[after.Group].Name)
	}
	left := int(job.Left(group))
	if g.NotRun = left; job.Unplaced(group) > 0 || p.Gate == state.Progress_WAITING && job.HasMore() {
		g.Waiting, g.NotRun = left, 0
	}
	// Successes of an earlier version, or of a gang that started over, are counted too.
	g.Succeeded = max(0, min(int(p.Succeeded), g.Count-left-int(p.Marks.Unsuccessful())))
	g.Failures, g.State = failures(spec, p.Marks, listed), stageState(job, p, g)
	return g
}

func failures(spec *state.Group, marks *state.Marks, listed int) []api.IndexFailure {
	all := []api.IndexFailure{}
	for i, reason := range marks.GetReasons() {
		f := api.IndexFailure{Outcome: outcomes[reason.Failure.Outcome], ExitCode: int(reason.Failure.ExitCode), Message: reason.Failure.Message, Count: int(reason.Count)}
		var list jobspec.Indices
		walk := jobspec.WalkIndices(spec)
		for position := range marks.Indexes(i) {
			if f.Listed == listed {
				break
			}
			list, f.Listed = list.Append(walk.At(int(position))), f.Listed+1
		}
		if f.Indices = list.String(); f.Count > 0 {
			all = append(all, f)
		}
	}
	return all
}

func stageState(job *state.Job, p *state.Progress, g api.GroupOutcomes) string {
	switch {
	case g.Running > 0:
		return "running"
	case p.Gate == state.Progress_WAITING && job.HasMore():
		return "blocked"
	case g.Waiting > 0:
		return "waiting"
	case p.Gate == state.Progress_NOT_NEEDED:
		return "not-needed"
	case p.Gate == state.Progress_SKIPPED || job.Outcome == state.Job_SKIPPED:
		return string(api.Skipped)
	case p.Failure != nil:
		return string(outcomes[p.Failure.Outcome])
	case g.Succeeded < g.Count:
		return string(api.Stopped)
	}
	return string(api.Succeeded)
}

const (
	maxCells = 1000
	// cellLetters go from best to worst.
	cellLetters = "snwrxtf"
)

var failureLetters = map[state.Job_Outcome]byte{state.Job_FAILED: 'f', state.Job_TIMED_OUT: 't', state.Job_STOPPED: 'x'}

// grid returns none for a gang, whose indices have no outcomes of their own.
func grid(job *state.Job, group int, live []int32, waits bool) (letters string, perCell int) {
	count, p := int(job.Spec.Groups[group].Count), job.Progress[group]
	if count == 0 || job.Spec.Gang {
		return "", 0
	}
	perCell = (count + maxCells - 1) / maxCells
	cells, unplaced := bytes.Repeat([]byte{'s'}, (count+perCell-1)/perCell), byte('n')
	if waits {
		unplaced = 'w'
	}
	show := func(index int32, letter byte) {
		if at := int(index) / perCell; at < len(cells) && cells[at] != letter && strings.IndexByte(cellLetters, letter) > strings.IndexByte(cellLetters, cells[at]) {
			cells[at] = letter
		}
	}
	for index := int(p.Next); index < count; index = (index/perCell + 1) * perCell {
		show(int32(index), unplaced)
	}
	for _, retry := range p.Retries {
		show(retry.Index, unplaced)
	}
	for index := range p.Marks.Retried(perCell) {
		show(index, unplaced)
	}
	for _, index := range live {
		show(index, 'r')
	}
	for i, reason := range p.Marks.GetReasons() {
		for index := range p.Marks.Sampled(i, perCell) {
			show(index, failureLetters[reason.Failure.Outcome])
		}
	}
	return string(cells), perCell
}

// ResultOfBatch is ResultOfJob for a batch of dispatches.
func ResultOfBatch(row *state.ChildBatch, index uint64) *api.JobResult {
	result := &api.JobResult{
		ID: row.Id, Namespace: row.Namespace, Owner: row.Owner.GetName(), Status: state.StatusDead, Outcome: outcomes[row.Outcome()], Index: index,
		Batch: &api.BatchCounts{ParentID: row.ParentId, Jobs: int(row.Total), Unfinished: int(row.Unfinished), Unsuccessful: int(row.Unsuccessful)},
	}
	if row.Unfinished > 0 {
		result.Status = state.StatusRunning
	}
	if row.Unsuccessful > 0 {
		result.Message = fmt.Sprintf("%d of its %d jobs did not succeed", row.Unsuccessful, row.Total)
	}
	return result
}

// describeStages continues the summary of a pipeline that has not ended.
func describeStages(job *state.Job) string {
	var blocked []string
	for i, p := range job.Progress {
		if p.Gate == state.Progress_WAITING {
			blocked = append(blocked, fmt.Sprintf("%q", job.Spec.Groups[i].Name))
		}
	}
	switch {
	case blocked == nil || !job.HasMore():
		return ""
	case len(blocked) == 1:
		return fmt.Sprintf("; stage %s waits for those before it", blocked[0])
	}
	return fmt.Sprintf("; stage %s and %d more wait for those before them", blocked[0], len(blocked)-1)
}

// ArrayIndex returns an allocation's index as users know it. The job may be nil.
func ArrayIndex(job *state.Job, row *state.Allocation) int {
	for _, group := range job.GetSpec().GetGroups() {
		if group.Name == row.Group && group.Array != "" && row.Index < group.Count {
			return jobspec.WalkIndices(group).At(int(row.Index))
		}
	}
	return int(row.Index)
}
