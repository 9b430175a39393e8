package leader

import (
	"context"
	"slices"
)

// query is a request that a queue's loop serves between rounds.
type query struct {
	// settle asks for no ranking, but to be kept until the decisions have run out.
	settle bool
	plans  int

	ranking *Ranking
	served  chan struct{}
}

// settlePlans ends the wait on a queue so busy that its decisions never run out.
const settlePlans = 64

// Settle returns once a queue has taken and committed every decision that it
// can on the state as it was at the call.
func (s *Server) Settle(ctx context.Context, queue string) error {
	q, err := s.queue(ctx, queue)
	if err != nil {
		return err
	}
	q.runner.awaitLaunch(ctx)
	return q.send(ctx, &query{settle: true})
}

func (q *queue) send(ctx context.Context, v *query) error {
	v.served = make(chan struct{})
	q.queries.put(v)
	select {
	case <-v.served:
		return nil
	case <-q.ended:
	case <-ctx.Done():
	}
	return q.leader.interruption(ctx, q.name)
}

// answerQueries gives all the queries of a round one snapshot, and so one sorting.
func (l *loop) answerQueries(queries []*query) {
	var ranking *Ranking
	for _, v := range queries {
		if v.settle {
			l.settling = append(l.settling, v)
			continue
		}
		if ranking == nil {
			ranking = &Ranking{Snapshot: l.scheduler.Snapshot(l.leader.time.now()), AsOf: l.leader.clock.Wall(), View: l.leader.store.View()}
		}
		v.ranking = ranking
		close(v.served)
	}
}

func (l *loop) releaseSettling(ranOut bool) {
	l.settling = slices.DeleteFunc(l.settling, func(v *query) bool {
		if v.plans++; !ranOut && v.plans < settlePlans {
			return false
		}
		close(v.served)
		return true
	})
}
