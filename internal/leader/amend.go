package leader

import (
	"context"
	"fmt"
	"slices"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// movesLimits is the feature of an allocator that takes a new time limit from a repeated start.
// A "*" does not stand for it, since it is no part of a jobspec.
const movesLimits = "time_limit.update"

// Amendment checks an update of a job, and returns the command that makes it.
func (s *Server) Amendment(ctx context.Context, key *state.JobKey, update api.JobUpdate) (command *state.Command, warnings []string, err error) {
	view := s.store.View()
	job := view.Job(key.Namespace, key.Id)
	amend := &state.AmendJob{Job: key, CheckIndex: job.GetSpecIndex(), Priority: int32(update.Priority)}
	command = &state.Command{Format: state.FormatOfOwners, Action: &state.Command_AmendJob{AmendJob: amend}}
	if update == (api.JobUpdate{Group: update.Group}) {
		return nil, nil, refuse(state.ErrInvalid, "the update changes nothing: give a time limit, a priority, a throttle or a size")
	} else if err := jobspec.CheckPriority(update.Priority); err != nil && update.Priority != 0 {
		return nil, nil, invalid(err)
	}
	// The state refuses a job that is not the caller's, and tells nothing of it.
	if job == nil || !Caller(ctx).Controls(view, job) || update == (api.JobUpdate{Priority: update.Priority}) {
		return command, nil, nil
	}

	compiled, err := jobspec.Amend(job, update)
	if err != nil {
		return nil, nil, invalid(err)
	}
	name, capabilities, err := s.checkAllocator(ctx, compiled)
	if err != nil {
		return nil, nil, err
	}
	amend.Spec = compiled.Spec
	switch running, _ := view.LimitChanges(job, amend.Spec); {
	case update.TimeLimit == 0 || running == nil: // One that starts meanwhile keeps the limit that it was placed by.
	case slices.Contains(capabilities.Features, movesLimits):
		amend.MovesLimits, err = true, s.checkExtension(ctx, job, amend.Spec)
	case job.HasMore():
		warnings = []string{fmt.Sprintf("allocator %q cannot change the time limit of what runs, so the new one is for what has yet to start", name)}
	default:
		err = refuse(state.ErrConflict, "allocator %q cannot change the time limit of what runs: stop job %q, update it and retry it", name, job.Id)
	}
	return command, warnings, err
}

// checkExtension lets only an admin delay a reservation or a drain.
func (s *Server) checkExtension(ctx context.Context, job *state.Job, spec *state.Spec) error {
	caller := Caller(ctx)
	if caller.IsAdmin() || caller.Token.GetRole() == state.Token_ADMIN {
		return nil
	}
	_, ranking, err := s.snapshot(ctx, job.Spec.Queue)
	if err != nil {
		return err
	}
	if ranking.DelayedBy(ranking.View, job, spec) != nil || scheduler.DelayedNominee(ranking.View, job, spec) != nil {
		return refuse(state.ErrConflict, "so long a limit for job %q would delay a job for which the room is reserved: ask for less, or ask an admin", job.Id)
	}
	if scheduler.DrainOverrun(ranking.View, job, spec) != nil {
		return refuse(state.ErrConflict, "with so long a limit, job %q would run into a drain of its node: ask for less, or ask an admin", job.Id)
	}
	return nil
}

// restartingMoved shows an allocation whose time limit has moved as new, so that its start is ordered again with that limit.
func restartingMoved(changes *state.Changes) *state.Changes {
	moved := func(c state.Change[state.Allocation]) bool {
		return c.Before != nil && c.After.Live() && c.Before.TimeLimitMs != c.After.TimeLimitMs
	}
	if !slices.ContainsFunc(changes.Allocations, moved) {
		return changes
	}
	shown := *changes
	shown.Allocations = slices.Clone(changes.Allocations)
	for i, change := range shown.Allocations {
		if moved(change) {
			shown.Allocations[i].Before = nil
		}
	}
	return &shown
}
