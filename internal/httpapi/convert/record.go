package convert

import (
	"cmp"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

var outcomes = map[state.Job_Outcome]api.Outcome{
	state.Job_SUCCEEDED: api.Succeeded,
	state.Job_FAILED:    api.Failed,
	state.Job_TIMED_OUT: api.TimedOut,
	state.Job_STOPPED:   api.Stopped,
	state.Job_SKIPPED:   api.Skipped,
}

// Record is an entry of the history.
func (c *Specs) Record(row *state.Record) *api.Record {
	size := row.Size()
	sum := Resources(size, row.Usage.GetCoreMhz())
	return &api.Record{
		ID: row.JobId, Namespace: row.Namespace, ParentID: row.ParentId, Queue: row.Queue, Tenant: row.Tenant, Owner: row.Owner, BasePriority: int(row.Priority),
		PeakMemoryBytes: row.Usage.GetPeakMemoryBytes(), CPUTime: cpuTime(row.Usage),
		Count: int(row.Count), CPU: row.CpuMhz, MemoryMB: row.MemoryMb, Gang: row.Gang, TimeLimit: state.Duration(row.TimeLimitMs),
		Cores: sum.Cores, GPUs: sum.GPUs, Named: Amounts(size, resource.Cores, resource.GPU),
		SubmitTime: WallTime(row.SubmitTime), StartTime: WallTime(row.StartTime), FinishTime: WallTime(row.FinishTime),
		Outcome: outcomes[row.Outcome], ExitCode: int(row.Failure.GetExitCode()), Message: cmp.Or(row.Failure.GetMessage(), row.Usage.GetWarning()),
		Placement: Placement(row.Choice, row.StartTime), Preempted: c.Preempted(row.Queue, row.Preempted),
	}
}

// ResultOfJob says how a job has ended, or that it has not.
func ResultOfJob(row *state.Job) *api.JobResult {
	return &api.JobResult{
		ID: row.Id, Namespace: row.Namespace, Status: row.Status(), Parent: row.IsParent(), Index: row.ModifyIndex,
		Owner: row.Owner.GetName(), PeakMemoryBytes: row.Usage.GetPeakMemoryBytes(), CPUTime: cpuTime(row.Usage),
		Outcome: outcomes[row.Outcome], ExitCode: int(row.Failure.GetExitCode()), Message: cmp.Or(row.Failure.GetMessage(), row.Usage.GetWarning()),
	}
}

// ResultOfRecord is ResultOfJob for a job that is gone.
func ResultOfRecord(row *state.Record, index uint64) *api.JobResult {
	return &api.JobResult{
		ID: row.JobId, Namespace: row.Namespace, Status: state.StatusDead, Index: index,
		Owner: row.Owner, PeakMemoryBytes: row.Usage.GetPeakMemoryBytes(), CPUTime: cpuTime(row.Usage),
		Outcome: outcomes[row.Outcome], ExitCode: int(row.Failure.GetExitCode()), Message: cmp.Or(row.Failure.GetMessage(), row.Usage.GetWarning()),
	}
}

func cpuTime(usage *state.Usage) time.Duration {
	return time.Duration(usage.GetCpuTimeUs()) * time.Microsecond
}
