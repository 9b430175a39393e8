package job

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/lib/terminal"
)

func listAllocations(ctx context.Context, client *api.Client, jobID string, options api.ListOptions) (*api.Page[*nomad.AllocationListStub], error) {
	return remote.Fetch(ctx, func(ctx context.Context, options api.ListOptions) (*api.Page[*nomad.AllocationListStub], error) {
		query := remote.Reading(ctx)
		query.Filter, query.PerPage, query.NextToken = options.Filter, int32(options.PerPage), options.NextToken
		allocations, meta, err := client.Nomad().Jobs().Allocations(jobID, false, query)
		return &api.Page[*nomad.AllocationListStub]{Entries: allocations, NextToken: remote.Value(meta).NextToken}, err
	}, options)
}

func allocationTable(job *nomad.Job, allocations []*nomad.AllocationListStub) *terminal.Table {
	slices.SortStableFunc(allocations, func(a, b *nomad.AllocationListStub) int {
		return cmp.Or(cmp.Compare(a.CreateIndex, b.CreateIndex), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	table := terminal.NewTable("ALLOCATION", "TASK", "NODE", "STATUS", "PLACED", ">RAN", ">PEAK MEMORY", ">CPU TIME", "NOTE")
	indices := map[string]jobspec.Indices{}
	for _, group := range job.TaskGroups {
		indices[*group.Name] = jobspec.IndicesOf(job, group)
	}
	for _, a := range allocations {
		position, _ := strconv.Atoi(strings.TrimSuffix(a.Name[strings.LastIndex(a.Name, "[")+1:], "]"))
		index := "[" + strconv.Itoa(indices[a.TaskGroup].At(position)) + "]"
		memory, cpu := usageOf(a)
		status, note := a.ClientStatus, cmp.Or(a.ClientDescription, a.DesiredDescription)
		if preempted(a) {
			if note = a.DesiredDescription; hasEnded(a) {
				status = "preempted" // Nomad's word for it is "complete".
			}
		}
		table.Row(shortID(a), a.TaskGroup+index, a.NodeName, console.StatusStyle(status).Of(status),
			terminal.Time(time.Unix(0, a.CreateTime)), runTime(a), memory, cpu, note)
	}
	return table
}

func preempted(a *nomad.AllocationListStub) bool {
	return a.DesiredStatus == nomad.AllocDesiredStatusEvict
}

func hasEnded(a *nomad.AllocationListStub) bool {
	return a.ClientStatus != nomad.AllocClientStatusPending && a.ClientStatus != nomad.AllocClientStatusRunning
}

// runTime is how long the allocation's longest task has run, or "" if none has started.
func runTime(a *nomad.AllocationListStub) string {
	longest := time.Duration(-1)
	for _, task := range a.TaskStates {
		end := task.FinishedAt
		if end.IsZero() && a.ClientStatus == nomad.AllocClientStatusRunning {
			end = time.Now()
		}
		if !task.StartedAt.IsZero() && !end.IsZero() {
			longest = max(longest, end.Sub(task.StartedAt))
		}
	}
	if longest < 0 {
		return ""
	}
	return terminal.Duration(longest)
}

// usageOf sums what the allocation's tasks used. Both are empty if the engine has not told.
func usageOf(a *nomad.AllocationListStub) (memory, cpu string) {
	var bytes int64
	var seconds float64
	for _, task := range a.TaskStates {
		for _, event := range task.Events {
			peak, _ := strconv.ParseInt(event.Details[api.PeakMemoryDetail], 10, 64) // Most events have neither.
			spent, _ := strconv.ParseFloat(event.Details[api.CPUTimeDetail], 64)
			bytes, seconds = bytes+peak, seconds+spent
		}
	}
	if bytes == 0 && seconds == 0 {
		return "", ""
	}
	return terminal.Megabytes(bytes), terminal.Duration(time.Duration(seconds * float64(time.Second)))
}

// engineDetails shows the engine's own names for the last allocation to fail,
// or else the last. It returns nil if the engine has given none.
func engineDetails(allocations []*nomad.AllocationListStub) *terminal.Table {
	chosen := allocations[len(allocations)-1]
	for _, a := range allocations {
		if a.ClientStatus == nomad.AllocClientStatusFailed {
			chosen = a
		}
	}
	details := map[string]string{}
	for _, task := range chosen.TaskStates {
		if len(task.Events) > 0 {
			maps.Copy(details, task.Events[0].Details)
		}
	}
	if len(details) == 0 {
		return nil
	}
	table := terminal.NewTable("ALLOCATION", shortID(chosen))
	for _, key := range slices.Sorted(maps.Keys(details)) {
		table.Row(key, details[key])
	}
	return table
}

func shortID(a *nomad.AllocationListStub) string { return a.ID[:min(8, len(a.ID))] }
