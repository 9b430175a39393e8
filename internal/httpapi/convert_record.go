package httpapi

import (
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

var outcomes = map[state.Job_Outcome]api.Outcome{
	state.Job_SUCCEEDED: api.Succeeded,
	state.Job_FAILED:    api.Failed,
	state.Job_TIMED_OUT: api.TimedOut,
	state.Job_STOPPED:   api.Stopped,
	state.Job_SKIPPED:   api.Skipped,
}

var placementRoutes = map[state.Choice_Route]api.Route{
	state.Choice_HEAD:     api.Head,
	state.Choice_OVERDUE:  api.Overdue,
	state.Choice_BACKFILL: api.Backfill,
}

func milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

func record(row *state.Record) *api.Record {
	return &api.Record{
		ID: row.JobId, Namespace: row.Namespace, ParentID: row.ParentId, Queue: row.Queue, Tenant: row.Tenant, BasePriority: int(row.Priority),
		Count: int(row.Count), CPU: row.CpuMhz, MemoryMB: row.MemoryMb, Gang: row.Gang, TimeLimit: milliseconds(row.TimeLimitMs),
		SubmitTime: wallTime(row.SubmitTime), StartTime: wallTime(row.StartTime), FinishTime: wallTime(row.FinishTime),
		Outcome: outcomes[row.Outcome], ExitCode: int(row.Failure.GetExitCode()), Message: row.Failure.GetMessage(),
		Placement: placement(row.Choice, row.StartTime),
	}
}

func placement(choice *state.Choice, startTime int64) *api.Placement {
	if choice == nil {
		return nil
	}
	factors := make(map[string]api.Factor, len(choice.Terms))
	for _, term := range choice.Terms {
		factors[term.Name] = factor(term.Weight, term.Factor, term.Assumed, "")
	}
	return &api.Placement{
		Time: wallTime(startTime), Route: placementRoutes[choice.Route], Waited: milliseconds(choice.WaitedMs),
		BasePriority: int(choice.BasePriority), AdjustedPriority: choice.Score, Factors: factors,
	}
}

func factor(weight, value float64, assumed bool, reason string) api.Factor {
	// Adding 0 turns the -0 of a negative weight into 0.
	return api.Factor{Weight: weight, Factor: value, Contribution: weight*value + 0, Assumed: assumed, Reason: reason}
}

func resultOfJob(row *state.Job) *api.JobResult {
	return &api.JobResult{
		ID: row.Id, Namespace: row.Namespace, Status: row.Status(), Parent: row.IsParent(), Index: row.ModifyIndex,
		Outcome: outcomes[row.Outcome], ExitCode: int(row.Failure.GetExitCode()), Message: row.Failure.GetMessage(),
	}
}

func resultOfRecord(row *state.Record, index uint64) *api.JobResult {
	return &api.JobResult{
		ID: row.JobId, Namespace: row.Namespace, Status: state.StatusDead, Index: index,
		Outcome: outcomes[row.Outcome], ExitCode: int(row.Failure.GetExitCode()), Message: row.Failure.GetMessage(),
	}
}
