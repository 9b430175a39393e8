package httpapi

import (
	"encoding/json"
	"fmt"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

// listedIndices bounds an answer that nobody has asked to be whole.
const listedIndices = 1000

func jobOutcomes(r *request) (any, error) {
	view, job, err := r.readNamedJob()
	if err != nil {
		return nil, err
	}
	listed, work := listedIndices, int(job.Live)
	if r.flag("all") {
		listed = jobspec.MaxCount
		for _, progress := range job.Progress {
			work += int(progress.Marks.Unsuccessful())
		}
	}
	if err := r.spend(work / 64); err != nil {
		return nil, err
	}
	return convert.Outcomes(view, job, listed), nil
}

func (c *controls) retryJob(r *request) (any, error) {
	if err := r.caller().CheckNamespace(r.namespace()); err != nil {
		return nil, err
	}
	result, index, err := c.server.Retry(r.Context(), r.jobKey(), r.id())
	r.entry.Detail = fmt.Sprintf("%d jobs, %d revived", result.Jobs, result.Revived)
	if err != nil {
		return nil, err
	}
	r.setIndex(index)
	return result, nil
}

func (c *controls) updateJob(r *request) (any, error) {
	var update api.JobUpdate
	if err := r.decode(&update); err != nil {
		return nil, err
	}
	detail, _ := json.Marshal(update) // It holds only text and numbers.
	r.entry.Detail = fmt.Sprintf("%.512s", detail)
	command, warnings, err := c.server.Amendment(r.Context(), r.jobKey(), update)
	if err != nil {
		return nil, err
	}
	result, err := r.commit(c.server, command)
	if err != nil {
		return nil, err
	}
	return &api.JobChange{ID: result.JobId, Warnings: append(warnings, result.Warnings...)}, nil
}

func (c *controls) stopIndices(r *request) (any, error) {
	var body api.StopIndicesRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	r.entry.Detail = fmt.Sprintf("%.256s", body.Indices)
	stop, view := &state.StopIndexes{Job: r.jobKey()}, r.store.View()
	// The state refuses any other job, and tells nothing of it.
	if job := view.Job(r.namespace(), r.name); job != nil && r.caller().Controls(view, job) {
		if err := pickIndices(stop, job, body); err != nil {
			return nil, err
		}
	}
	result, err := r.commit(c.server, &state.Command{Format: state.FormatOfOwners, Action: &state.Command_StopIndexes{StopIndexes: stop}})
	if err != nil {
		return nil, err
	}
	return &api.StopIndicesResult{Stopped: int(result.Count)}, nil
}

// pickIndices passes over the indices that the group lacks, so that a range may span gaps.
func pickIndices(stop *state.StopIndexes, job *state.Job, asked api.StopIndicesRequest) error {
	list, err := jobspec.ParseIndices(asked.Indices)
	if err != nil {
		return invalid("give indices such as 7,100-200: %v", err)
	}
	place := job.Spec.GroupIndex(asked.Group)
	if asked.Group == "" && len(job.Spec.Groups) == 1 {
		place = 0
	} else if place < 0 {
		return invalid("job %q has no group %.80q: name one of its groups, such as %q, with -group", job.Id, asked.Group, job.Spec.Groups[0].Name)
	}
	group, found := job.Spec.Groups[place], false
	stop.CheckIndex, stop.Group, stop.Bitmap = job.SpecIndex, group.Name, make([]byte, group.Count/8+1)
	walk := jobspec.WalkIndices(group)
	for _, r := range list {
		for index := r.First; index <= r.Last; index += r.Step {
			if position := walk.Position(index); position >= 0 && position < int(group.Count) {
				stop.Bitmap[position/8], found = stop.Bitmap[position/8]|1<<(position%8), true
			}
		}
	}
	if !found {
		return invalid("group %q has none of the indices %.80s: \"usher job status\" shows those that it has", group.Name, list)
	}
	return nil
}

// batch returns the batch of dispatches that the request names, or nil if there is none that it may see.
func (r *request) batch(view *state.View) *state.ChildBatch {
	batch := view.ChildBatch(r.namespace(), r.name)
	if batch == nil || !r.caller().Limited() || batch.Owner.GetName() == r.caller().Name() {
		return batch
	}
	return nil
}
