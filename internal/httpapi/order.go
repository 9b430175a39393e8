package httpapi

import (
	"strconv"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

// standings serves the routes that ask the leader's schedulers.
type standings struct{ server *leader.Server }

// queueJobs pages by position, so a job that moves between two requests may be missed or seen twice.
func (s *standings) queueJobs(r *request) (any, error) {
	token, err := r.numberedToken()
	if err != nil {
		return nil, err
	}
	perPage, err := r.perPage()
	if err != nil {
		return nil, err
	}
	if err := r.caller().CheckQueue(r.queue()); err != nil {
		return nil, err
	}
	if _, err := r.read(watchQueues); err != nil {
		return nil, err
	}
	first, depth := max(int(token), 1), 0
	byHidden := r.param("user") != "" || r.param("namespace") != "" && r.namespace() != state.AllNamespaces
	narrowed := byHidden || r.param("tenant") != ""
	if perPage > 0 && !narrowed && r.param("filter") == "" {
		depth = first - 1 + int(perPage)
	}
	ranking, err := s.ranking(r, depth)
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
			job := ranking.Place(position)
			tenant, namespace := job.Tenant(), job.Namespace()
			// Narrowing must not tell what the entry hides.
			return r.admits(tenant, namespace) && r.admitsOwner(&state.Owner{Name: job.Owner()}) && (!byHidden || r.caller().Reaches(namespace, ranking.Queue.Config.Name, tenant))
		}
	}
	return positions.page(r)
}

// cachedRankingPoll is how often a blocking query looks whether a cached ranking has been replaced.
const cachedRankingPoll = 250 * time.Millisecond

// ranking returns the queue's order, and describes it in the headers.
func (s *standings) ranking(r *request, depth int) (*leader.Ranking, error) {
	after, wait, _ := r.blocking() // Checked by read.
	for deadline := time.Now().Add(wait); ; {
		ranking, err := s.server.Ranking(r.Context(), r.queue(), depth)
		if err != nil {
			return nil, err
		}
		index, _ := watchQueues(ranking.View)
		latest, _ := watchQueues(r.store.View())
		// Giving a blocking query the ranking that it has already seen would make its client spin.
		if ranking.Cached && index <= after && latest > after && time.Now().Before(deadline) {
			if !ctxtime.Sleep(r.Context(), cachedRankingPoll) {
				return nil, r.Context().Err()
			}
			continue
		}
		r.setIndex(index)
		r.setTotal(ranking.Len())
		r.w.Header().Set(api.RankedAtHeader, ranking.AsOf.UTC().Format(time.RFC3339Nano))
		r.w.Header().Set(api.RankingAgeHeader, strconv.FormatInt(s.ageOf(ranking).Milliseconds(), 10))
		return ranking, nil
	}
}

func (s *standings) ageOf(ranking *leader.Ranking) time.Duration {
	return state.Duration(max(0, s.server.Now()-ranking.At))
}
