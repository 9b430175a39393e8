package convert

import (
	"github.com/usher/usher/api"
	"github.com/usher/usher/broker"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

var placementRoutes = map[state.Choice_Route]api.Route{
	state.Choice_HEAD:      api.Head,
	state.Choice_OVERDUE:   api.Overdue,
	state.Choice_BACKFILL:  api.Backfill,
	state.Choice_GUARANTEE: api.Guaranteed,
	state.Choice_EXPEDITED: api.Expedited,
}

// Placement says how a job was chosen. It is nil for one that never was.
func Placement(choice *state.Choice, startTime int64) *api.Placement {
	if choice == nil {
		return nil
	}
	factors := make(map[string]api.Factor, len(choice.Terms))
	for _, term := range choice.Terms {
		factors[term.Name] = factor(term.Weight, term.Factor, term.Assumed, "")
	}
	return &api.Placement{
		Time: WallTime(startTime), Route: placementRoutes[choice.Route], Waited: state.Duration(choice.WaitedMs),
		BasePriority: int(choice.BasePriority), AdjustedPriority: choice.Score, Factors: factors,
	}
}

// factor is one weight's part in a score.
func factor(weight, value float64, assumed bool, reason string) api.Factor {
	// Adding 0 turns the -0 of a negative weight into 0.
	return api.Factor{Weight: weight, Factor: value, Contribution: weight*value + 0, Assumed: assumed, Reason: reason}
}

// QueueJob is a waiting job in full, whoever asks.
func QueueJob(standing scheduler.Standing) *api.QueueJob {
	job := &api.QueueJob{
		Position: standing.Position, ID: standing.Job.Id, Namespace: standing.Job.Namespace, Tenant: standing.Tenant, Owner: standing.Job.Owner.GetName(),
		BasePriority: int(standing.Score.Base), AdjustedPriority: standing.Score.Total, Factors: make(map[string]api.Factor, len(standing.Score.Terms)),
		Cause: string(standing.Cause), Reason: standing.Reason, Waited: state.Duration(standing.WaitedMs),
	}
	for _, term := range standing.Score.Terms {
		job.Factors[term.Name] = factor(term.Weight, term.Factor, term.Assumed, term.Reason)
	}
	for group := range standing.Job.Progress {
		job.Unplaced += int(standing.Job.Unplaced(group))
	}
	return job
}

// Levels returns, by weight, what each level of the tenant tree does to a score.
func Levels(score broker.Score) map[string][]api.Level {
	levels := map[string][]api.Level{}
	for _, term := range score.Terms {
		for i, l := range term.Levels {
			level := api.Level{Kind: "tenant", Name: l.Name, Share: l.Share, Excess: l.Excess, Factor: l.Factor}
			if l.Part == state.Tenant_OWNER {
				level.Kind, level.Name = "owner", l.Owner
			} else if i > 0 && term.Levels[i-1].Name == l.Name {
				level.Kind = "own"
			}
			levels[term.Name] = append(levels[term.Name], level)
		}
	}
	return levels
}
