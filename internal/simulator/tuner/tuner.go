// Package tuner searches for the weights and queue settings that give a log the
// lowest mean slowdown. It fits on the log's earlier part and checks the winner
// on the rest. The same seed and number of trials give the same result on any
// number of cores.
package tuner

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/state"
)

// The defaults of Options.
const (
	DefaultTrials      = 64
	DefaultTenantBound = 2
	// MaxLenientBound is as far as a lenient bound on tenants gives way.
	MaxLenientBound = 3
	// defaultWaitBound is in multiples of the baseline's worst wait.
	defaultWaitBound = 1.5
)

// minJobs is the least from which a fit and a check could mean anything.
const minJobs = 30

// Options steers a search.
type Options struct {
	// Start is the config to beat. The result keeps all of it that is not searched.
	Start *state.QueueConfig
	// MaxWait bounds the worst wait. 0 stands for one and a half times the baseline's.
	MaxWait time.Duration
	// TenantBound is how many times worse than under the baseline a tenant with many jobs may fare. 0 is no bound.
	TenantBound float64
	// Lenient raises that bound to what the starting config does already. Some tenant pays for any order but arrival's.
	Lenient bool
	Seed    uint64
	Trials  int
	// Tried, if set, is called after each trial, on any goroutine.
	Tried func()
}

// Verdict is what a search came to.
type Verdict string

// The verdicts. With any but Improved, the starting config stands.
const (
	Improved Verdict = "improved"
	// OutOfBounds means that no trial kept within the bounds.
	OutOfBounds Verdict = "out_of_bounds"
	// NoGain means that no trial within the bounds beat the starting config.
	NoGain Verdict = "no_gain"
	// Overfitted means that the best trial lost its lead on the unseen part.
	Overfitted Verdict = "overfitted"
)

// Result is the outcome of a search.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Queue is the config to use.
	Queue *state.QueueConfig `json:"-"`
	// MaxWait, in seconds, and TenantBound are the bounds that were in force.
	MaxWait     float64 `json:"max_wait_bound_s"`
	TenantBound float64 `json:"tenant_bound"`
	Baseline    Scores  `json:"baseline"`
	Start       Scores  `json:"start"`
	// Best is the best trial, whether or not it won.
	Best Scores `json:"best"`
}

// Scores is how one config fared. Fitted is a replay of the earlier part alone.
// Unseen is the later part's jobs in a replay of the whole, so that they meet a
// queue and a history of usage as they really would.
type Scores struct {
	Fitted   Score    `json:"fitted"`
	Unseen   Score    `json:"unseen"`
	Whole    Score    `json:"whole"`
	Warnings []string `json:"warnings,omitempty"`
}

// Tune searches, on all cores.
func Tune(ctx context.Context, workload *replay.Workload, weights *replay.Weights, options Options) (*Result, error) {
	if len(workload.Jobs) < minJobs {
		return nil, fmt.Errorf("tuning needs at least %d jobs, and the log has %d", minJobs, len(workload.Jobs))
	}
	weights.Keep = true
	t := &tuner{Options: options, whole: workload, earlier: workload.First(len(workload.Jobs) * 2 / 3), weights: weights}
	rivals, err := t.measure(ctx, replay.Baseline(), options.Start)
	if err != nil {
		return nil, err
	}
	baseline, start := rivals[0], rivals[1]
	t.bounds = bounds{maxWait: options.MaxWait.Seconds(), tenant: options.TenantBound, refused: refusedShare(start.fitted)}
	if options.MaxWait == 0 {
		t.bounds.maxWait = defaultWaitBound * baseline.fitted.MaxWait
	}
	if setback := t.bounds.score(start.fitted, baseline.fitted).Setback; options.Lenient && setback > options.TenantBound {
		t.bounds.tenant = min(math.Ceil(10*setback)/10, MaxLenientBound)
	}
	queue, err := t.search(ctx, baseline.fitted)
	if err != nil {
		return nil, err
	}
	best, err := t.measure(ctx, queue)
	if err != nil {
		return nil, err
	}
	result := &Result{
		Queue: options.Start, MaxWait: t.bounds.maxWait, TenantBound: t.bounds.tenant,
		Baseline: t.scores(baseline, baseline), Start: t.scores(start, baseline), Best: t.scores(best[0], baseline),
	}
	if result.Verdict = verdict(result.Start, result.Best); result.Verdict == Improved {
		result.Queue = queue
	}
	return result, nil
}

func verdict(start, best Scores) Verdict {
	switch {
	case !best.Fitted.WithinBounds:
		return OutOfBounds
	case !start.Fitted.WithinBounds:
		return Improved
	case best.Fitted.Slowdown >= start.Fitted.Slowdown:
		return NoGain
	case best.Unseen.Slowdown >= start.Unseen.Slowdown:
		return Overfitted
	}
	return Improved
}

type tuner struct {
	Options
	whole, earlier *replay.Workload
	weights        *replay.Weights
	bounds         bounds
}

type measurement struct {
	fitted, unseen, whole metrics.Summary
	warnings              []string
}

func (t *tuner) measure(ctx context.Context, queues ...*state.QueueConfig) ([]measurement, error) {
	measured := make([]measurement, len(queues))
	replays, ctx := onAllCores(ctx)
	for i, queue := range queues {
		m := &measured[i]
		replays.Go(func() error {
			result, err := replay.Run(ctx, t.whole, queue, t.weights, nil)
			if err == nil {
				m.whole, m.warnings = metrics.Summarize(t.whole, result.Outcomes, 0), result.Warnings
				m.unseen = metrics.Summarize(t.whole, result.Outcomes, len(t.earlier.Jobs))
			}
			return err
		})
		replays.Go(func() (err error) {
			m.fitted, err = t.fit(ctx, queue)
			return err
		})
	}
	return measured, replays.Wait()
}

// fit is all that the search learns of a config.
func (t *tuner) fit(ctx context.Context, queue *state.QueueConfig) (metrics.Summary, error) {
	result, err := replay.Run(ctx, t.earlier, queue, t.weights, nil)
	if err != nil {
		return metrics.Summary{}, err
	}
	return metrics.Summarize(t.earlier, result.Outcomes, 0), nil
}

func (t *tuner) scores(m, baseline measurement) Scores {
	return Scores{
		Fitted: t.bounds.score(m.fitted, baseline.fitted), Unseen: t.bounds.score(m.unseen, baseline.unseen),
		Whole: t.bounds.score(m.whole, baseline.whole), Warnings: m.warnings,
	}
}

func onAllCores(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	return group, ctx
}
