package leader

import (
	"context"
	"math"
	"time"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

// Retention says for how long what has finished is kept.
type Retention struct {
	// Jobs also covers their evaluations, allocations and logs.
	Jobs time.Duration
	// History holds up to HistorySize records of finished jobs.
	History     time.Duration
	HistorySize int
}

func (r Retention) bounds() *state.Collect {
	return &state.Collect{ThresholdMs: r.Jobs.Milliseconds(), HistoryAgeMs: r.History.Milliseconds(), HistorySize: int32(r.HistorySize)}
}

// Collect removes every finished job now, however young, and returns how many
// rows went. Their records stay in the history.
func (s *Server) Collect(ctx context.Context) (int, error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return 0, err
	}
	retention := s.options.Retention
	retention.Jobs = 0
	return l.collect(ctx, retention)
}

func (l *leadership) collectPeriodically(ctx context.Context) {
	interval := min(max(l.options.Retention.Jobs/4, time.Second), time.Minute)
	for ctxtime.Sleep(ctx, interval) {
		if _, err := l.collect(ctx, l.options.Retention); err != nil && ctx.Err() == nil {
			l.logger.Warn("cannot collect finished jobs", "error", err)
		}
	}
}

// collect goes by what had expired when it began, so that it ends even while jobs keep finishing.
func (l *leadership) collect(ctx context.Context, retention Retention) (rows int, err error) {
	bounds, began := retention.bounds(), l.time.now()
	for {
		view := l.store.View()
		if view.SkipKeptJobs(bounds, began); !view.Collectable(bounds, began) {
			return rows, nil
		}
		result, err := l.commit(ctx, &state.Command{Action: &state.Command_Collect{Collect: bounds}})
		if err != nil || result.Count == 0 {
			return rows, err
		}
		rows += int(result.Count)
		// One entry trims the history. A full one would overflow again with every job that ends.
		bounds = &state.Collect{ThresholdMs: bounds.ThresholdMs, JobsFrom: bounds.JobsFrom, HistoryAgeMs: math.MaxInt64, HistorySize: math.MaxInt32}
		metrics.IncrCounter([]string{"server", "collected"}, float32(result.Count))
	}
}
