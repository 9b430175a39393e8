package nomad

import (
	"context"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
)

// cleanUp purges this queue's dead jobs once their claims are no longer needed.
func (s *session) cleanUp(ctx context.Context) error {
	keep := max(s.link.Handover.GetClaimRetention().AsDuration(), s.config.KeepFinished)
	for keep > 0 && ctxtime.Sleep(ctx, max(keep/8, 100*time.Millisecond)) {
		jobs, _, err := list[api.JobListStub](ctx, s.engine, "/v1/jobs", api.QueryOptions{Namespace: api.AllNamespacesNamespace, Prefix: s.prefix})
		if err != nil {
			continue
		}
		due := s.expired(jobs, time.Now().Add(-keep))
		if len(due) == 0 {
			continue
		}
		// Only the leader knows which results are committed.
		if err := s.link.Report(ctx, &allocator.Report{Checkpoint: s.checkpoint()}); err != nil {
			return err
		}
		gates := s.listGates(ctx)
		for _, job := range due {
			if gates[job] {
				_ = s.engine.deleteGate(ctx, job) // One that is left does no harm.
			}
			if _, err := s.engine.stop(ctx, job, true); err != nil {
				break // The next pass tries again.
			}
		}
	}
	return nil
}

// expired picks the jobs that finished before a time. One that finished under
// an earlier leader counts from when this one first saw it dead.
func (s *session) expired(jobs []api.JobListStub, before time.Time) []jobRef {
	s.mu.Lock()
	defer s.mu.Unlock()
	var due []jobRef
	listed := make(map[string]bool, len(jobs))
	for _, job := range jobs {
		if listed[job.ID] = true; job.Status != "dead" || s.trackers[job.ID] != nil || !strings.HasPrefix(job.ID, s.prefix) {
			continue
		}
		if known, ok := s.finished[job.ID]; !ok {
			s.finished[job.ID] = finish{at: time.Now()}
		} else if known.at.Before(before) {
			due = append(due, jobRef{job.Namespace, job.ID})
		}
	}
	for id, known := range s.finished {
		if !listed[id] && known.at.Before(before) {
			delete(s.finished, id)
		}
	}
	return due
}
