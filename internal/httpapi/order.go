package httpapi

import (
	"context"
	"strconv"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/config"
	"github.com/usher/usher/internal/pause"
	"github.com/usher/usher/internal/server"
	"github.com/usher/usher/state"
)

// queueJobs pages by position, so a job that moves between two requests may be missed or seen twice.
func (h *handler) queueJobs(r *request) (any, error) {
	token, err := r.numberedToken()
	if err != nil {
		return nil, err
	}
	perPage, err := r.perPage()
	if err != nil {
		return nil, err
	}
	if err := r.token.CheckQueue(r.queue()); err != nil {
		return nil, err
	}
	if _, err := h.read(r, watchQueues); err != nil {
		return nil, err
	}
	first, depth := max(int(token), 1), 0
	byHidden := r.param("user") != "" || r.param("namespace") != "" && r.namespace() != state.AllNamespaces
	narrowed := byHidden || r.param("tenant") != ""
	if perPage > 0 && !narrowed && r.param("filter") == "" {
		depth = first - 1 + int(perPage)
	}
	ranking, err := h.ranking(r, depth)
	if err != nil {
		return nil, err
	}

	positions := listing[int]{
		rows: func(yield func(int) bool) {
			for position := first; position <= ranking.Len() && yield(position); position++ {
			}
		},
		token:   strconv.Itoa,
		columns: queueJobColumns,
		entry:   func(position int) any { return r.listedJob(ranking.Standing(position)) },
	}
	if narrowed {
		positions.keep = func(position int) bool {
			job, tenant := ranking.Job(position)
			// Narrowing must not tell what the entry hides.
			return r.admits(tenant, job.Namespace) && r.admitsOwner(job.Owner) && (!byHidden || r.token.Reaches(job.Namespace, job.Spec.Queue, tenant))
		}
	}
	return positions.page(r)
}

// cachedRankingPoll is how often a blocking query looks whether a cached ranking has been replaced.
const cachedRankingPoll = 250 * time.Millisecond

// ranking returns the queue's order, and describes it in the headers.
func (h *handler) ranking(r *request, depth int) (*server.Ranking, error) {
	after, wait, _ := r.blocking() // Checked by read.
	for deadline := time.Now().Add(wait); ; {
		ranking, err := h.Server.Ranking(r.Context(), r.queue(), depth)
		if err != nil {
			return nil, err
		}
		index, _ := watchQueues(ranking.View)
		latest, _ := watchQueues(h.store.View())
		// Giving a blocking query the ranking that it has already seen would make its client spin.
		if ranking.Cached && index <= after && latest > after && time.Now().Before(deadline) {
			if !pause.For(r.Context(), cachedRankingPoll) {
				return nil, r.Context().Err()
			}
			continue
		}
		r.setIndex(index)
		r.setTotal(ranking.Len())
		r.w.Header().Set(api.RankedAtHeader, ranking.AsOf.UTC().Format(time.RFC3339Nano))
		r.w.Header().Set(api.RankingAgeHeader, strconv.FormatInt(h.ageOf(ranking).Milliseconds(), 10))
		return ranking, nil
	}
}

func (h *handler) ageOf(ranking *server.Ranking) time.Duration {
	return state.Duration(max(0, h.Server.Now()-ranking.At))
}

// maxMoves bounds the moves that a dry run lists. It counts all.
const maxMoves = 1000

func (h *handler) previewQueues(ctx context.Context, configs []*state.QueueConfig) ([]api.AppliedQueue, error) {
	var previews []api.AppliedQueue
	for _, proposed := range configs {
		before, after, err := h.Server.PreviewQueue(ctx, proposed)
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
		}
		compareRankings(&preview, before, after)
		previews = append(previews, preview)
	}
	return previews, nil
}

func compareRankings(preview *api.AppliedQueue, before, after *server.Ranking) {
	was := make(map[uint64]int, before.Len())
	for position := 1; position <= before.Len(); position++ {
		job, _ := before.Job(position)
		was[job.Serial] = position
	}
	for to := 1; to <= after.Len(); to++ {
		job, tenant := after.Job(to)
		from, ranked := was[job.Serial]
		if !ranked {
			continue
		}
		if preview.Compared++; from == to {
			continue
		}
		if preview.Moved++; len(preview.Moves) < maxMoves {
			preview.Moves = append(preview.Moves, api.Move{
				ID: job.Id, Namespace: job.Namespace, Tenant: tenant, From: from, To: to,
				FromPriority: before.Standing(from).Score.Total, ToPriority: after.Standing(to).Score.Total,
			})
		}
	}
}
