package leader

import (
	"context"
	"fmt"
	"slices"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// retryBatch bounds the jobs that one entry retries.
const retryBatch = 512

// Retry retries a job, a batch, or what a parent stands for. It counts what it did even if it then failed.
func (s *Server) Retry(ctx context.Context, named *state.JobKey, requestID string) (total api.RetryResult, index uint64, err error) {
	var keys []*state.JobKey
	if total.ID, keys, err = retryTargets(s.store.View(), Caller(ctx), named); err != nil {
		return total, 0, err
	}
	for chunk := range slices.Chunk(keys, retryBatch) {
		command := &state.Command{Format: state.FormatOfOwners, Action: &state.Command_RetryJobs{RetryJobs: &state.RetryJobs{Jobs: chunk}}}
		if requestID != "" {
			// A repeat finds fewer jobs left to retry, so its chunks cannot go by their numbers.
			command.RequestId = fmt.Sprint(requestID, "/", chunk[0].Id)
		}
		result, err := s.Commit(ctx, command)
		if err != nil {
			return total, index, err
		}
		total.Jobs, total.Indices, total.Revived = total.Jobs+int(result.Count), total.Indices+int(result.Version), total.Revived+int(result.Revived)
		if index = result.Index; total.Warnings == nil {
			total.Warnings = result.Warnings
		}
	}
	return total, index, nil
}

// retryTargets takes a periodic job for its latest launch, and a parameterized one for the
// caller's latest batch or, if there is none, for all of the caller's children.
func retryTargets(view *state.View, caller access.Caller, named *state.JobKey) (id string, keys []*state.JobKey, err error) {
	job, batch := view.Job(named.Namespace, named.Id), view.ChildBatch(named.Namespace, named.Id)
	if job == nil && batch == nil && !caller.Limited() && view.Record(named.Namespace, named.Id) != nil {
		return "", nil, refuse(state.ErrConflict, "job %q has been collected, so it is too late to retry it: submit it again", named.Id)
	} else if batch == nil && (job == nil || !job.IsParent() || !caller.Sees(view, job)) {
		return named.Id, []*state.JobKey{named}, nil
	}
	var owner string
	if batch == nil {
		owner = caller.OwnerOfDispatch(job).GetName()
		batch = view.LatestBatch(job, owner)
	}
	id, parent := named.Id, named.Id
	belongs := func(child *state.Job) bool { return child.ParentId == parent && child.Owner.GetName() == owner }
	if batch != nil {
		id, parent, belongs = batch.Id, batch.ParentId, func(child *state.Job) bool { return child.BatchID() == batch.Id }
	} else if job.Spec.Periodic != nil {
		for child := range view.Jobs(job.Namespace, job.Id+"/", state.JobID{}) {
			if child.ParentId == job.Id { // Their IDs end in their times.
				id, keys = child.Id, []*state.JobKey{{Namespace: job.Namespace, Id: child.Id}}
			}
		}
		if keys != nil {
			return id, keys, nil
		}
	}
	for child := range view.JobsWith(state.NotSucceeded, named.Namespace, parent+"/", state.JobID{}) {
		if belongs(child) && (child.Finished() || child.Failure != nil) {
			keys = append(keys, &state.JobKey{Namespace: child.Namespace, Id: child.Id})
		}
	}
	if keys == nil {
		err = refuse(state.ErrConflict, "no job of %q has failed, timed out or been stopped, so there is nothing to retry: \"usher job status\" shows where they stand", id)
	}
	return id, keys, err
}

// followBatches has a job that names a parameterized one follow the owner's latest batch of it, if there is one.
func followBatches(view *state.View, caller access.Caller, namespace string, dependencies []*state.Dependency) {
	for _, dependency := range dependencies {
		if parent := view.Job(namespace, dependency.JobId); parent != nil && parent.IsParent() {
			if batch := view.LatestBatch(parent, caller.OwnerOfDispatch(parent).GetName()); batch != nil {
				dependency.JobId = batch.Id
			}
		}
	}
}
