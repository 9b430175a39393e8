package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/state"
)

// Waiting selects among the jobs of which nothing runs. An empty field selects all.
type Waiting struct {
	Queue     string
	Tenant    string
	Namespace string
	ParentID  string
}

// StopWaiting stops the selected jobs, and returns how many it stopped, even if
// it then failed. A job that starts meanwhile is left to run.
func (s *Server) StopWaiting(ctx context.Context, selection Waiting) (int, error) {
	view := s.store.View()
	if selection.Queue != "" {
		if _, err := view.FindQueue(selection.Queue); err != nil {
			return 0, err
		}
	}
	return s.stop(ctx, selection.in(view, Caller(ctx)), true)
}

func (w Waiting) in(view *state.View, token *state.Token) (keys []*state.JobKey) {
	var prefix string
	if w.ParentID != "" {
		prefix = w.ParentID + "/"
	}
	allows := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	for job := range view.Jobs(cmp.Or(w.Namespace, state.AllNamespaces), prefix, state.JobID{}) {
		if job.Status() == state.StatusPending && allows(w.ParentID, job.ParentId) && allows(w.Queue, job.Spec.Queue) &&
			allows(w.Tenant, view.Queue(job.Spec.Queue).Config.TenantOf(job)) && token.Owns(view, job) {
			keys = append(keys, &state.JobKey{Namespace: job.Namespace, Id: job.Id})
		}
	}
	return keys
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
const stopBatch = 512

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
