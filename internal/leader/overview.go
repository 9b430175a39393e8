package leader

import (
	"context"

	"github.com/usher/usher/scheduler"
)

// Overview returns a queue as it is now, and never a cached ranking.
func (s *Server) Overview(ctx context.Context, queue string) (*Ranking, error) {
	_, ranking, err := s.snapshot(ctx, queue)
	return ranking, err
}

// Long reports whether reading beyond the Leading positions has a great many jobs sorted.
func (r *Ranking) Long() bool { return r.Len() > longQueue }

// PreviewWeights returns a queue's first count jobs under other multipliers,
// and the ranking that it went by. It changes nothing, and holds up no decision.
func (s *Server) PreviewWeights(ctx context.Context, queue string, multipliers map[string]float64, count int) ([]scheduler.Move, *Ranking, error) {
	// However many people drag sliders, they take one processor.
	select {
	case s.previewing <- struct{}{}:
		defer func() { <-s.previewing }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	ranking, err := s.Overview(ctx, queue)
	if err != nil {
		return nil, nil, err
	}
	return ranking.Preview(multipliers, count), ranking, nil
}
