package job

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/lib/terminal"
)

// taskChoice picks one task of one index of one group.
type taskChoice struct {
	group, task string
	// index is as users know it, and position its place in the group's count.
	index, position int
	// submitted is the raft index of the job's latest spec.
	submitted uint64
}

// resolve fills in the group and the task, if only one can be meant.
func (c *taskChoice) resolve(cmd *cobra.Command, job *nomad.Job) error {
	var all []string
	matches := map[string]taskChoice{}
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			flags := fmt.Sprintf("-group %s -task %s", console.ShellWord(remote.Value(group.Name)), console.ShellWord(task.Name))
			all = append(all, flags)
			// Unless it is named, a helper with a lifecycle yields to the main task.
			named := task.Name == c.task || c.task == "" && task.Lifecycle == nil
			if named && cmp.Or(c.group, remote.Value(group.Name)) == remote.Value(group.Name) {
				matches[flags] = taskChoice{remote.Value(group.Name), task.Name, c.index, c.index, remote.Value(job.JobModifyIndex)}
			}
		}
	}
	names := slices.Sorted(maps.Keys(matches))
	if len(names) == 0 {
		return exit.Advise(fmt.Errorf("job %q has no such task", *job.ID), "Choose one of:\n  %s", strings.Join(all, "\n  "))
	} else if len(names) > 1 {
		return exit.Advise(fmt.Errorf("job %q has several tasks", *job.ID), "Choose one of:\n  %s", strings.Join(names, "\n  "))
	}
	*c = matches[names[0]]
	group := job.LookupTaskGroup(c.group)
	count, indices := remote.Value(group.Count), jobspec.IndicesOf(job, group)
	if !cmd.Flags().Changed("index") {
		c.index = indices.At(0)
	}
	if c.position = indices.Position(c.index); c.position < 0 {
		return exit.Advise(fmt.Errorf("group %q has no index %d", c.group, c.index), "Its indices are %.200s.", indices)
	} else if c.position >= count {
		return exit.Advise(fmt.Errorf("group %q has a count of %d, so there is no index %d", c.group, count, c.index), "Indexes start at 0.")
	}
	if count > 1 && !cmd.Flags().Changed("index") {
		console.Note(cmd, "This is task %d of %s; -index picks another.", c.index, terminal.Number(count))
	}
	return nil
}

// allocation returns the chosen task's latest try once it has started, or nil if
// that is the one already seen. With wait, it passes over the job's earlier runs, and
// returns nil only when the job has ended.
func (c *taskChoice) allocation(cmd *cobra.Command, client *api.Client, jobID, seen string, wait bool) (*nomad.AllocationListStub, error) {
	ctx := cmd.Context()
	for after := uint64(0); ; {
		var latest *nomad.AllocationListStub
		var took time.Duration
		result, err := remote.Persist(cmd, func() (*api.JobResult, error) {
			result, err := client.Result(ctx, jobID, after)
			if err == nil {
				began := time.Now()
				latest, err = c.latest(ctx, client, jobID, wait)
				took = time.Since(began)
			}
			return result, err
		})
		if err != nil {
			return nil, err
		}
		if latest != nil && latest.ID != seen && latest.ClientStatus != nomad.AllocClientStatusPending {
			return latest, nil
		}
		if !wait || result.Outcome != "" {
			return nil, nil
		}
		if after == 0 && latest == nil && terminal.Is(cmd.ErrOrStderr()) {
			defer noteIfSlow(cmd, client, jobID).Stop()
		}
		after = result.Index
		// A job with a large count changes all the time, and searching its allocations costs the server.
		time.Sleep(min(4*took, 5*time.Second))
	}
}

// passOverSuperseded waits for the next try if the one given has ended, and a preemption or a retry has queued the task again.
// If none comes, it returns the one given.
func (c *taskChoice) passOverSuperseded(cmd *cobra.Command, client *api.Client, jobID string, a *nomad.AllocationListStub) (*nomad.AllocationListStub, error) {
	if a == nil || !hasEnded(a) || !preempted(a) && a.CreateIndex > c.submitted ||
		a.ClientStatus == nomad.AllocClientStatusComplete && a.DesiredStatus == nomad.AllocDesiredStatusRun {
		return a, nil
	}
	outcomes, err := remote.Persist(cmd, func() (*api.Outcomes, error) { return client.Outcomes(cmd.Context(), jobID, true) })
	if err != nil {
		return nil, err
	}
	endedForGood := func(f api.IndexFailure) bool {
		list, _ := jobspec.ParseIndices(f.Indices) // The server wrote it.
		return len(list) > 0 && list.Position(c.index) >= 0
	}
	for _, g := range outcomes.Groups {
		if g.Name == c.group && g.Waiting+g.Running > 0 && !slices.ContainsFunc(g.Failures, endedForGood) {
			next, err := c.allocation(cmd, client, jobID, a.ID, true)
			return cmp.Or(next, a), err
		}
	}
	return a, nil
}

// latest returns the chosen task's last allocation, or nil if it has none. One that was withdrawn before it started has nothing to show.
func (c *taskChoice) latest(ctx context.Context, client *api.Client, jobID string, thisRunOnly bool) (latest *nomad.AllocationListStub, err error) {
	suffix := "[" + strconv.Itoa(c.position) + "]"
	allocations, err := listAllocations(ctx, client, jobID, api.ListOptions{Filter: fmt.Sprintf("Name contains %q", suffix)})
	if err != nil {
		return nil, err
	}
	for _, a := range allocations.Entries {
		withdrawn := a.ClientStatus == nomad.AllocClientStatusLost && a.DesiredStatus == nomad.AllocDesiredStatusStop && len(a.TaskStates) == 0
		if !withdrawn && a.TaskGroup == c.group && strings.HasSuffix(a.Name, suffix) && (latest == nil || a.CreateIndex > latest.CreateIndex) {
			latest = a
		}
	}
	if !thisRunOnly || latest == nil || latest.CreateIndex > c.submitted {
		return latest, nil
	}
	// An update that keeps allocations also keeps the time of the job's start.
	e, err := client.Explain(ctx, jobID)
	if err != nil || e.Placement == nil || latest.CreateTime < e.Placement.Time.UnixNano() {
		return nil, err
	}
	return latest, nil
}

// noteIfSlow says why a job has not started, unless the timer is stopped first.
func noteIfSlow(cmd *cobra.Command, client *api.Client, jobID string) *time.Timer {
	return time.AfterFunc(time.Second, func() {
		if e, err := client.Explain(cmd.Context(), jobID); err == nil && e.Waiting != nil {
			console.Note(cmd, "%s Ctrl-C leaves it queued.", headline(e))
		}
	})
}
