package httpapi

import (
	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/state"
)

func (s *standings) explainJob(r *request) (any, error) {
	view, job, err := r.readNamedJob()
	if view == nil {
		return nil, err
	}
	var waiting *api.Waiting
	if job.Queued() {
		if waiting, err = s.standing(r, job); err != nil {
			return nil, err
		}
		// It may have started meanwhile.
		view = r.store.View()
		job, err = view.FindJob(r.namespace(), r.name)
		if err := r.checkJob(view, job); err != nil {
			return nil, err
		}
	}
	if job != nil {
		if err := r.spend(int(job.Live) / 16); err != nil {
			return nil, err
		}
		explanation := r.specs(view).Explanation(job, waiting, s.server.Now())
		explanation.Private = !r.caller().Controls(view, job)
		return explanation, nil
	}
	if row := r.record(view); row != nil {
		return r.specs(view).ExplanationOfRecord(row), nil
	}
	return nil, err
}

// standing returns nil for a job that no longer waits.
func (s *standings) standing(r *request, job *state.Job) (*api.Waiting, error) {
	// Finding its place and its start takes a look at the jobs ahead.
	if err := r.spend(r.store.View().QueuedJobs() / 16); err != nil {
		return nil, err
	}
	explained, err := s.server.Explain(r.Context(), job.Namespace, job.Id)
	if err != nil || explained == nil {
		return nil, err
	}
	ranking := explained.Ranking
	waiting := &api.Waiting{QueueJob: *r.listedJob(explained.Standing), Total: ranking.Len(), RankedAt: ranking.AsOf.UTC(), RankingAge: s.ageOf(ranking)}
	waiting.Levels = convert.Levels(explained.Score)
	if latest := explained.Latest; latest.StartsAt == state.Never {
		waiting.NoEstimate = latest.Basis
	} else {
		waiting.EstimatedStart, waiting.Assumes = ranking.WallTime(latest.StartsAt).UTC(), latest.Basis
	}
	if likely := explained.Likely; likely.StartsAt != state.Never {
		waiting.LikelyStart, waiting.LikelyAssumes = ranking.WallTime(likely.StartsAt).UTC(), likely.Basis
	}
	return waiting, nil
}
