package leader

import (
	"context"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// PreviewQueue checks a config as ApplyQueues does, and ranks the waiting jobs
// at one instant under the config in force and under that one, on the same
// nodes. It changes nothing. For a queue that does not exist, both are empty.
func (s *Server) PreviewQueue(ctx context.Context, proposed *state.QueueConfig) (before, after *Ranking, err error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return nil, nil, err
	}
	proposed = config.ForServer(proposed)
	if err := l.vet(ctx, []*state.QueueConfig{proposed}, false); err != nil {
		return nil, nil, err
	}
	if view := s.store.View(); view.Queue(proposed.Name) == nil {
		now := s.Now()
		empty := &Ranking{Snapshot: scheduler.New(view, &state.Queue{Config: proposed}, now).Snapshot(now), AsOf: s.clock.Wall(), View: view}
		return empty, empty, nil
	}

	select {
	case s.previewing <- struct{}{}:
		defer func() { <-s.previewing }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	panel := scoring.New(s.options.Plugins, "(dry run)")
	panel.Thorough = true
	defer panel.Close()
	panel.Configure(proposed)

	q, before, err := s.snapshot(ctx, proposed.Name)
	if err != nil {
		return nil, nil, err
	}
	now := before.At
	// The rows of the tenant tree follow the config, so it is applied to a copy.
	apply := &state.ApplyQueue{Config: proposed}
	_, view, _, err := s.store.DryRun(&state.Command{Format: proposed.Format(), IssuedAt: now, IssueTime: before.AsOf.UnixNano(), Action: &state.Command_ApplyQueue{ApplyQueue: apply}})
	if err != nil {
		return nil, nil, err
	}
	trial := scheduler.New(view, view.Queue(proposed.Name), now)
	trial.SetSkew(before.AsOf.UnixMilli() - now)
	trial.SetCapacity(q.runner.nodes.whole(), now)
	trial.SetOutage(before.Outage)
	panel.Score(ctx, trial, now, state.Duration(before.AsOf.UnixMilli()-now))
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	after = &Ranking{Snapshot: trial.Snapshot(now), AsOf: before.AsOf, View: view}
	if proposed.Preemption != nil {
		// By then, no task that runs now is too young.
		ripe := now + proposed.Preemption.MinRuntimeMs
		panel.Score(ctx, trial, ripe, state.Duration(before.AsOf.UnixMilli()-now))
		for victim := range trial.PlanUpTo(previewedDecisions, ripe).Victims() {
			after.Evicted = append(after.Evicted, view.Allocation(victim.AllocationId).Evicted(victim.Eviction))
		}
	}
	return before, after, ctx.Err()
}

// previewedDecisions bounds the placements and evictions that a dry run plans.
const previewedDecisions = 20_000
