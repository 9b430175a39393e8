package httpapi

import (
	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// maxMoves bounds the moves that a dry run lists. It counts all.
const maxMoves = 1000

func (q *queueAdmin) previewQueues(r *request, configs []*state.QueueConfig) ([]api.AppliedQueue, error) {
	var previews []api.AppliedQueue
	for _, proposed := range configs {
		before, after, err := q.server.PreviewQueue(r.Context(), proposed)
		if err != nil {
			return nil, err
		}
		live := before.View.Queue(proposed.Name)
		preview := api.AppliedQueue{
			Name: proposed.Name, Version: live.GetVersion(), Created: live == nil,
			Unchanged: live != nil && config.Digest(live.Config) == config.Digest(config.ForServer(proposed)),
		}
		if live != nil && !preview.Unchanged {
			preview.Changes = config.Changes(live.Config, config.ForServer(proposed))
			moves := shares.Moves(before.View, live.Config, proposed, waitingByTenant(after))
			preview.TenantsMoved, preview.TenantMoves = len(moves), moves[:min(len(moves), maxMoves)]
		}
		compareRankings(&preview, before, after)
		preview.Evicted = len(after.Evicted)
		for _, row := range after.Evicted[:min(preview.Evicted, maxMoves)] {
			preview.Evictions = append(preview.Evictions, r.specs(after.View).LeavingTask(row, after.At))
		}
		previews = append(previews, preview)
	}
	return previews, nil
}

func compareRankings(preview *api.AppliedQueue, before, after *leader.Ranking) {
	was := make(map[uint64]int, before.Len())
	for position := 1; position <= before.Len(); position++ {
		was[before.Place(position).Serial()] = position
	}
	for to := 1; to <= after.Len(); to++ {
		job := after.Place(to)
		from, ranked := was[job.Serial()]
		if !ranked {
			continue
		}
		if preview.Compared++; from == to {
			continue
		}
		if preview.Moved++; len(preview.Moves) < maxMoves {
			preview.Moves = append(preview.Moves, api.Move{
				ID: job.ID(), Namespace: job.Namespace(), Tenant: job.Tenant(), From: from, To: to,
				FromPriority: before.Standing(from).Score.Total, ToPriority: after.Standing(to).Score.Total,
			})
		}
	}
}

func waitingByTenant(ranking *leader.Ranking) map[string]int {
	waiting := map[string]int{}
	for position := 1; position <= ranking.Len(); position++ {
		waiting[ranking.Place(position).Tenant()]++
	}
	return waiting
}
