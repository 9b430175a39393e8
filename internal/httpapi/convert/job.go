package convert

import (
	"fmt"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// Specs converts jobs and allocations for one caller, leaving out what is in those of others.
type Specs struct {
	View   *state.View
	Caller access.Caller
	// The spec that was decoded last. A parent's children share theirs, and are listed together.
	spec *state.Spec
	// group is empty if all were decoded.
	group   string
	decoded *nomad.Job
}

// Job returns a job in full. Its groups are shared with other results, and must not be changed.
func (c *Specs) Job(row *state.Job) *nomad.Job { return c.job(row, "") }

// job leaves out all groups but the one named, if any is.
func (c *Specs) job(row *state.Job, group string) *nomad.Job {
	if row.Spec != c.spec || group != c.group {
		var err error
		if c.spec, c.group = row.Spec, group; group == "" {
			c.decoded, err = jobspec.Decode(row.Spec.Source)
		} else {
			c.decoded, err = jobspec.DecodeGroup(row.Spec, group)
		}
		if err != nil {
			// Only what jobspec itself encoded gets into the state.
			panic(fmt.Errorf("the stored spec of job %q cannot be decoded: %w", row.Id, err))
		}
	}
	job := *c.decoded
	job.ID, job.Name, job.Namespace, job.ParentID = new(row.Id), new(jobName(row)), new(row.Namespace), new(row.ParentId)
	job.Priority, job.Meta = new(int(row.Priority)), c.meta(row)
	job.Status, job.StatusDescription = new(row.Status()), new(statusDescription(row))
	job.Stop, job.Stable, job.Version, job.SubmitTime = new(row.Stopped), new(false), new(row.Version), new(row.SubmitTime)
	job.CreateIndex, job.ModifyIndex, job.JobModifyIndex = new(row.CreateIndex), new(row.ModifyIndex), new(row.SpecIndex)
	job.Dispatched, job.DispatchIdempotencyToken = isDispatched(row), new("")
	if c.Caller.Opens(c.View, row) {
		job.Payload, job.DispatchIdempotencyToken = row.Dispatch.GetPayload(), new(row.Dispatch.GetIdempotencyToken())
	} else {
		job.TaskGroups = jobspec.Outline(job.TaskGroups)
	}
	if row.ParentId != "" {
		job.Periodic = nil
	}
	return &job
}

// meta counts what a dispatch brought as its payload. The job's own meta is its labels, and public.
func (c *Specs) meta(row *state.Job) map[string]string {
	if row.Dispatch != nil && c.Caller.Opens(c.View, row) {
		return row.Meta()
	}
	return state.Map(row.Spec.Meta)
}

func isDispatched(row *state.Job) bool { return row.ParentId != "" && row.Spec.Parameterized != nil }

// jobName names a child after its ID, as Nomad does.
func jobName(row *state.Job) string {
	if row.ParentId != "" {
		return row.Id
	}
	return row.Spec.Name
}

// Statuses returns a job's status in Nomad's words, and then in those that usher shows, if they differ.
func Statuses(row *state.Job) []string {
	switch description := statusDescription(row); {
	case description != "":
		return []string{row.Status(), description}
	case row.IsParent() && row.Spec.Periodic != nil:
		return []string{row.Status(), "periodic"}
	case row.IsParent():
		return []string{row.Status(), "parameterized"}
	}
	return []string{row.Status()}
}

// statusDescription says what Nomad's three statuses cannot.
func statusDescription(row *state.Job) string {
	switch {
	case row.Finished():
		return string(outcomes[row.Outcome])
	case row.Held:
		return "held"
	case len(row.Awaiting) > 0:
		return "awaiting dependencies"
	}
	return ""
}

// JobStub decodes nothing, so that a long list stays cheap.
func (c *Specs) JobStub(row *state.Job, withMeta bool) *api.ListedJob {
	stub := &api.ListedJob{NodePool: row.Spec.Queue, Owner: row.Owner.GetName(), JobListStub: nomad.JobListStub{
		ID: row.Id, ParentID: row.ParentId, Name: jobName(row), Namespace: row.Namespace,
		Datacenters: []string{"*"}, Type: nomad.JobTypeBatch, Priority: int(row.Priority),
		Periodic: row.IsParent() && row.Spec.Periodic != nil, ParameterizedJob: row.IsParent() && row.Spec.Parameterized != nil,
		Stop: row.Stopped, Status: row.Status(), StatusDescription: statusDescription(row), JobSummary: JobSummary(c.View, row),
		CreateIndex: row.CreateIndex, ModifyIndex: row.ModifyIndex, JobModifyIndex: row.SpecIndex, SubmitTime: row.SubmitTime,
	}}
	if len(row.Spec.Groups) > 0 && len(row.Spec.Groups[0].Datacenters) > 0 {
		stub.Datacenters = row.Spec.Groups[0].Datacenters
	}
	if withMeta {
		stub.Meta = c.meta(row)
	}
	return stub
}

// JobSummary counts a job's allocations by group, and its children.
func JobSummary(view *state.View, row *state.Job) *nomad.JobSummary {
	summary := &nomad.JobSummary{
		JobID: row.Id, Namespace: row.Namespace, CreateIndex: row.CreateIndex, ModifyIndex: row.ModifyIndex,
		Summary:  make(map[string]nomad.TaskGroupSummary, len(row.Spec.Groups)),
		Children: &nomad.JobChildrenSummary{Pending: row.Children.GetPending(), Running: row.Children.GetRunning(), Dead: row.Children.GetDead()},
	}
	// Nomad counts an allocation that was stopped as complete.
	stopped := map[string]int{}
	if count, _ := row.Spec.Totals(); row.Stopped && count > maxCells && !row.IsParent() {
		// Counting them one by one would take ever longer.
		for i, progress := range row.Progress {
			for _, reason := range progress.Marks.GetReasons() {
				if reason.Failure.Outcome == state.Job_STOPPED {
					stopped[row.Spec.Groups[i].Name] += int(reason.Count)
				}
			}
		}
	} else if row.Stopped {
		for allocation := range view.JobAllocations(row) {
			if allocation.State() == state.Allocation_STOPPED {
				stopped[allocation.Group]++
			}
		}
	}
	for i, group := range row.Spec.Groups {
		var counts nomad.TaskGroupSummary
		if !row.IsParent() {
			progress := row.Progress[i]
			counts = nomad.TaskGroupSummary{
				Queued: int(row.Unplaced(i)), Starting: int(progress.Starting), Running: int(progress.Running),
				Complete: int(progress.Succeeded) + stopped[group.Name], Failed: int(progress.Failed), Lost: int(progress.Lost),
			}
		}
		summary.Summary[group.Name] = counts
	}
	return summary
}
