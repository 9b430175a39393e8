package job

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/lib/terminal"
)

// jobStatus is all that is shown of one job.
type jobStatus struct {
	Job         *nomad.Job
	Explanation *api.Explanation
	Summary     *nomad.JobSummary
	Outcomes    *api.Outcomes `json:",omitempty"`
	Allocations []*nomad.AllocationListStub
	Children    []api.ListedJob `json:",omitempty"`
}

func showJob(cmd *cobra.Command, client *api.Client, list *remote.ListFlags, prefix string) error {
	ctx, jobs := cmd.Context(), client.Nomad().Jobs()
	found, err := findJob(ctx, client, prefix)
	if err != nil {
		return err
	}
	if found.Batch != nil {
		return showBatch(cmd, client, list, found)
	}
	var s jobStatus
	if s.Explanation, err = client.Explain(ctx, found.ID); err != nil {
		return err
	}
	if s.Explanation.FromHistory {
		if *list.JSON {
			return console.PrintJSON(cmd, s)
		}
		return printExplanation(cmd, s.Explanation)
	}
	if s.Job, _, err = jobs.Info(found.ID, remote.Reading(ctx)); err != nil {
		return err
	}
	if s.Summary, _, err = jobs.Summary(found.ID, remote.Reading(ctx)); err != nil {
		return err
	}
	// An older server has no such route.
	if s.Outcomes, err = client.Outcomes(ctx, found.ID, *list.JSON); err != nil && !api.IsNotFound(err) {
		return err
	}
	limit, brief := list.Limit(), !*list.JSON && !cmd.Flags().Changed("limit")
	if brief {
		limit = briefRows
	}
	allocations, err := listAllocations(ctx, client, found.ID, api.ListOptions{PerPage: limit})
	if err == nil && brief && allocations.NextToken != "" && tasksOf(s.Outcomes) <= maxSearched {
		err = s.putFailuresFirst(ctx, client, allocations)
	}
	if err != nil {
		return err
	}
	s.Allocations = allocations.Entries
	defer list.NoteCut(len(s.Allocations), allocations.NextToken)
	if found.Parent {
		children, err := listJobs(ctx, client, list, found.ID+"/", limit)
		if err != nil {
			return err
		}
		s.Children = children.Entries
		defer list.NoteCut(len(s.Children), children.NextToken)
	}
	if *list.JSON {
		return console.PrintJSON(cmd, s)
	}
	return s.print(cmd, found)
}

// briefRows is how many allocations or children stand for the rest, which the counts cover.
const briefRows = 20

// maxSearched keeps the status of a large array quick. Its outcomes name the indices that failed.
const maxSearched = 1000

// putFailuresFirst makes room in a page that is cut for the allocations that failed.
func (s jobStatus) putFailuresFirst(ctx context.Context, client *api.Client, page *api.Page[*nomad.AllocationListStub]) error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(s.Summary.Summary)), func(g nomad.TaskGroupSummary) bool { return g.Failed > 0 }) {
		return nil
	}
	failed, err := listAllocations(ctx, client, *s.Job.ID, api.ListOptions{PerPage: briefRows, Filter: `ClientStatus == "failed"`})
	if err == nil {
		others := slices.DeleteFunc(page.Entries, func(a *nomad.AllocationListStub) bool { return a.ClientStatus == nomad.AllocClientStatusFailed })
		page.Entries = append(failed.Entries, others...)[:min(briefRows, len(failed.Entries)+len(others))]
	}
	return err
}

func (s jobStatus) print(cmd *cobra.Command, result *api.JobResult) error {
	tables := []*terminal.Table{s.facts(result)}
	if isPipeline(s.Outcomes) {
		tables = append(tables, stageTable(s.Outcomes))
	} else if !result.Parent {
		tables = append(tables, s.groups())
	}
	if tasksOf(s.Outcomes) > 1 && failureTable(s.Outcomes) != nil {
		tables = append(tables, failureTable(s.Outcomes))
		defer noteRetry(cmd, result)
	}
	if len(s.Allocations) > 0 {
		tables = append(tables, allocationTable(s.Job, s.Allocations))
		if details := engineDetails(s.Allocations); details != nil {
			tables = append(tables, details)
		}
	}
	if err := console.PrintTables(cmd, tables...); err != nil || len(s.Children) == 0 {
		return err
	}
	console.Say(cmd, "")
	return printJobs(cmd, s.Children)
}

func (s jobStatus) facts(result *api.JobResult) *terminal.Table {
	job, facts := s.Job, &terminal.Table{}
	facts.Row("Job", remote.Value(job.ID))
	facts.Row("Namespace", remote.Value(job.Namespace))
	facts.Row("Queue", s.Explanation.Queue)
	facts.Row("Tenant", s.Explanation.Tenant)
	facts.Row("Owner", s.Explanation.Owner)
	facts.Row("Priority", remote.Value(job.Priority))
	facts.Row("Submitted", terminal.Time(time.Unix(0, remote.Value(job.SubmitTime))))
	facts.Row("Version", fmt.Sprintf("%d (-check-index %d)", remote.Value(job.Version), remote.Value(job.JobModifyIndex)))
	facts.Row("Status", console.StatusStyle(result.Status).Of(result.Status))
	if result.Outcome != "" {
		facts.Row("Result", console.StatusStyle(string(result.Outcome)).Of(describeResult(result)))
	} else if s.Explanation.Waiting != nil {
		facts.Row("Standing", s.Explanation.Summary)
	}
	if tasksOf(s.Outcomes) > 1 {
		facts.Row("Tasks", describeCounts(s.Outcomes.Groups...))
		if g := s.Outcomes.Groups[0]; len(s.Outcomes.Groups) == 1 && g.Array != "" {
			facts.Row("Indices", briefIndices(api.IndexFailure{Indices: g.Array, Count: g.Count}))
		}
	}
	addAmounts(facts, s.Explanation)
	addPreemption(facts, s.Explanation)
	addExpectation(facts, s.Explanation.Expectation)
	if used := describeUsage(result); used != "" {
		facts.Row("Used", used)
	}
	if p := job.Periodic; p != nil && result.Parent {
		timetable := jobspec.Timetable(p)
		facts.Row("Schedule", fmt.Sprintf("%s (%s)", strings.Join(timetable.Crons, "; "), cmp.Or(timetable.TimeZone, "UTC")))
		if next, ok := jobspec.NextLaunch(timetable, time.Now()); ok && result.Outcome == "" {
			facts.Row("Next launch", fmt.Sprintf("in %s, at %s", terminal.Duration(time.Until(next)), terminal.Time(next)))
		}
	}
	if c := s.Summary.Children; c != nil && result.Parent {
		facts.Row("Children", fmt.Sprintf("%s waiting, %s running, %s ended", terminal.Number(c.Pending), terminal.Number(c.Running), terminal.Number(c.Dead)))
	}
	return facts
}

func (s jobStatus) groups() *terminal.Table {
	table := terminal.NewTable("GROUP", ">QUEUED", ">STARTING", ">RUNNING", ">COMPLETE", ">FAILED", ">LOST")
	for _, name := range slices.Sorted(maps.Keys(s.Summary.Summary)) {
		g := s.Summary.Summary[name]
		table.Row(name, g.Queued, g.Starting, g.Running, g.Complete, g.Failed, g.Lost)
	}
	return table
}

// describeUsage is empty until an allocation has ended on an engine that measures it.
func describeUsage(result *api.JobResult) string {
	if result.PeakMemoryBytes == 0 && result.CPUTime == 0 {
		return ""
	}
	return fmt.Sprintf("%s of memory at its peak, and %s of CPU time", terminal.Megabytes(result.PeakMemoryBytes), terminal.Duration(result.CPUTime))
}
