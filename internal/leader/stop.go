package leader

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// Selection picks unfinished jobs. An empty field selects all.
type Selection struct {
	Queue, Tenant, Owner string
	Namespace, ParentID  string
	// Running stops what runs as well as what waits.
	Running bool
}

// Stopped is what a bulk stop did.
type Stopped struct {
	Jobs int
	// Left are the selected jobs that still run, and Denied counts those that are not the caller's to stop.
	Left   []*state.Job
	Denied int
}

// StopSelected stops what the selected jobs have waiting, and says how many it stopped even if it then failed.
func (s *Server) StopSelected(ctx context.Context, selection Selection) (stopped Stopped, err error) {
	view, caller := s.store.View(), Caller(ctx)
	if selection.Queue != "" {
		if _, err := view.FindQueue(selection.Queue); err != nil {
			return stopped, err
		}
	}
	var keys []*state.JobKey
	for job := range selection.in(view, caller) {
		if !caller.Controls(view, job) {
			stopped.Denied++
		} else if selection.Running || job.HasMore() || job.Live == 0 {
			keys = append(keys, &state.JobKey{Namespace: job.Namespace, Id: job.Id})
		}
	}
	stopped.Jobs, err = s.stop(ctx, keys, !selection.Running)
	view = s.store.View()
	for job := range selection.in(view, caller) {
		if job.Live > 0 && caller.Controls(view, job) {
			stopped.Left = append(stopped.Left, job)
		}
	}
	return stopped, err
}

func (s Selection) in(view *state.View, caller access.Caller) iter.Seq[*state.Job] {
	var prefix string
	if s.ParentID != "" {
		prefix = s.ParentID + "/"
	}
	allows := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return func(yield func(*state.Job) bool) {
		for job := range view.UnfinishedJobs(cmp.Or(s.Namespace, state.AllNamespaces), prefix) {
			if !job.Stopped && !job.IsParent() &&
				allows(s.ParentID, job.ParentId) && allows(s.Queue, job.Spec.Queue) && allows(s.Owner, job.Owner.GetName()) &&
				allows(s.Tenant, view.Queue(job.Spec.Queue).Config.TenantOf(job)) && caller.ReachesJob(view, job) && !yield(job) {
				return
			}
		}
	}
}

// StopTasks pauses every queue, stops the jobs that have live allocations, and
// waits for those to end. It is for a server whose state is about to be thrown away.
func (s *Server) StopTasks(ctx context.Context) error {
	for queue := range s.store.View().Queues() {
		pause := &state.PauseQueue{Queue: queue.Config.Name, Paused: true}
		if _, err := s.Commit(ctx, &state.Command{Action: &state.Command_PauseQueue{PauseQueue: pause}}); err != nil {
			return err
		}
	}
	for {
		view, live := s.store.View(), false
		var keys []*state.JobKey
		for queue := range view.Queues() {
			for allocation := range view.LiveAllocations(queue.Config.Name) {
				live = true
				// A job's allocations come together.
				key := &state.JobKey{Namespace: allocation.Namespace, Id: allocation.JobId}
				if allocation.StopReason == "" && (keys == nil || !key.EqualVT(keys[len(keys)-1])) {
					keys = append(keys, key)
				}
			}
		}
		if !live {
			return nil
		}
		if _, err := s.stop(ctx, keys, false); err != nil {
			return err
		}
		select {
		case <-view.Outdated():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stopBatch bounds the jobs that one entry stops, and so how long it holds up others.
const stopBatch = 128

func (s *Server) stop(ctx context.Context, jobs []*state.JobKey, onlyWaiting bool) (stopped int, err error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(jobs, stopBatch) {
		result, err := l.commit(ctx, &state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: batch, OnlyWaiting: onlyWaiting}}})
		if err != nil {
			return stopped, err
		}
		stopped += int(result.Count)
	}
	return stopped, nil
}
