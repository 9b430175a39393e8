package convert

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// Try is an allocation, and how it stands in one run of its job.
type Try struct {
	*state.Allocation
	// earlier is as in api.RunAllocation.
	earlier string
}

const earlierTry, earlierRun = "try", "run"

// slot is one index of one group.
type slot struct {
	group string
	index int32
}

// TriesOfJob orders all of a job's allocations, given by placement, for its latest run, and counts that run's indexes by state.
func TriesOfJob(job *state.Job, rows []*state.Allocation) ([]Try, map[string]int) {
	progressOf, retried, waiting := map[string]*state.Progress{}, map[slot]bool{}, 0
	for i, progress := range job.Progress {
		group := job.Spec.Groups[i].Name
		progressOf[group] = progress
		if progress.Gate == state.Progress_WAITING && job.HasMore() {
			waiting += int(job.Left(i))
		}
		if job.Unplaced(i) == 0 {
			continue
		}
		waiting += int(job.Unplaced(i))
		for _, retry := range progress.Retries {
			retried[slot{group, retry.Index}] = true
		}
	}
	tries, counts := rank(rows, job.StartTime, func(s slot) bool {
		progress := progressOf[s.group]
		return s.index < progress.GetNext() && !retried[s] && !progress.GetMarks().IsRetried(s.index)
	})
	counts["waiting"] = waiting
	if job.IsParent() {
		return tries, complete(counts, 0)
	}
	total, _ := job.Spec.Totals()
	return tries, complete(counts, total)
}

// TriesOfRecord is TriesOfJob for any run that has ended. It leaves out other runs, and has no counts if the allocations are gone.
func TriesOfRecord(record *state.Record, rows []*state.Allocation) ([]Try, map[string]int) {
	rows = slices.DeleteFunc(rows, func(row *state.Allocation) bool {
		return record.StartTime == 0 || row.CreateTime < record.StartTime || row.CreateTime > record.FinishTime
	})
	tries, counts := rank(rows, record.StartTime, func(slot) bool { return true })
	if len(tries) == 0 {
		return nil, counts
	}
	return tries, complete(counts, record.Count)
}

func complete(counts map[string]int, total int32) map[string]int {
	left := int(total)
	for _, count := range counts {
		left -= count
	}
	counts["not started"] = left
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count <= 0 })
	return counts
}

// rank takes the run to have begun at start, if it has, and an index's last allocation to stand for it if it is settled.
func rank(rows []*state.Allocation, start int64, settled func(slot) bool) ([]Try, map[string]int) {
	var failed, live, ended, tries, runs []Try
	counts, seen := map[string]int{}, make(map[slot]bool, len(rows))
	for _, row := range slices.Backward(rows) {
		s := slot{row.Group, row.Index}
		switch {
		case (start == 0 || row.CreateTime < start) && (!row.Live() || row.Nomination == nil):
			runs = append(runs, Try{row, earlierRun})
			continue
		case seen[s] || !settled(s):
			tries = append(tries, Try{row, earlierTry})
			continue
		case row.Live():
			live = append(live, Try{Allocation: row})
		case row.State() == state.Allocation_SUCCEEDED || row.State() == state.Allocation_STOPPED:
			ended = append(ended, Try{Allocation: row})
		default:
			failed = append(failed, Try{Allocation: row})
		}
		seen[s] = true
		counts[AllocationState(row)]++
	}
	slices.Reverse(live)
	slices.Reverse(ended)
	slices.Reverse(failed)
	// The first to fail may be why the others did.
	slices.SortStableFunc(failed, func(a, b Try) int { return cmp.Compare(a.ModifyIndex, b.ModifyIndex) })
	return slices.Concat(failed, live, ended, tries, runs), counts
}

// MayLead reports whether it is of the run, and has a log.
func (t Try) MayLead() bool {
	return t.earlier != earlierRun && slices.ContainsFunc(t.Status.GetTasks(), func(task *state.Status_Task) bool { return task.StartTime != 0 })
}

var allocationStates = map[state.Allocation_State]string{
	state.Allocation_PENDING:   "starting",
	state.Allocation_RUNNING:   "running",
	state.Allocation_SUCCEEDED: "succeeded",
	state.Allocation_FAILED:    "failed",
	state.Allocation_TIMED_OUT: "timed-out",
	state.Allocation_STOPPED:   "stopped",
	state.Allocation_LOST:      "lost",
	state.Allocation_WITHDRAWN: "withdrawn",
}

// AllocationState is an allocation's state in usher's words.
func AllocationState(row *state.Allocation) string {
	if row.Live() && row.StopReason != "" {
		return "stopping"
	} else if row.Live() && row.Nomination != nil {
		return "nominated"
	}
	return allocationStates[row.State()]
}

// RunAllocation leaves out the tasks' messages if the allocation is another's.
func (c *Specs) RunAllocation(t Try) *api.RunAllocation {
	a := &api.RunAllocation{
		ID: t.Id, Group: t.Group, Index: int(t.Index), ArrayIndex: ArrayIndex(c.View.JobOf(t.Allocation), t.Allocation), Try: int(t.Attempts.GetPlacements()) + 1, Earlier: t.earlier,
		State: AllocationState(t.Allocation), Message: cmp.Or(t.StopReason, t.Status.GetMessage()), NodeName: t.NodeName,
		Resources: Resources(t.Size(), t.CoreMhz), Devices: Grants(t.Allocation), Pooled: Pooled(t.Pooled), PlaceTime: WallTime(t.CreateTime),
		Private: !c.Caller.OpensAllocation(c.View, t.Allocation), Tasks: []api.RunTask{},
	}
	if a.Preemption = c.Preemption(t.Queue, t.Eviction); t.Cause() != state.StopCause_STOP_NONE {
		a.StopCause = strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(t.Cause().String(), "STOP_")), "_", "-")
	}
	if t.Cause() == state.StopCause_STOP_PREEMPTED {
		a.Message = a.Preemption.Reason
	}
	if !t.Live() {
		a.EndTime = WallTime(t.ModifyTime)
	}
	tasks := slices.Clone(t.Status.GetTasks())
	slices.SortStableFunc(tasks, func(a, b *state.Status_Task) int { return cmp.Compare(failedAt(a), failedAt(b)) })
	for _, task := range tasks {
		shown := api.RunTask{
			Name: task.Name, Started: task.StartTime != 0, ExitCode: int(task.ExitCode), Signal: int(task.Signal),
			PeakMemoryBytes: task.PeakMemoryBytes, CPUTime: time.Duration(task.CpuTimeUs) * time.Microsecond,
		}
		if !a.Private {
			shown.Message = task.Message
		}
		a.Tasks = append(a.Tasks, shown)
	}
	return a
}

// failedAt puts a task that could not start first, and one that has not failed last.
func failedAt(task *state.Status_Task) int64 {
	if task.ExitCode != 0 || task.Signal != 0 || task.StartTime == 0 && task.Message != "" {
		return task.FinishTime
	}
	return math.MaxInt64
}
