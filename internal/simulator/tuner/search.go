package tuner

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/state"
)

// One changed decision changes all later ones, so neighbouring configs differ
// by chance as much as by merit, and a climb from point to point stalls. The
// search is an evolution strategy instead: each round samples around a centre,
// and the centre moves to the mean of the best trials so far.
const (
	roundSize = 16
	parents   = 5
	// The spread of the samples narrows from the first to the last, in parts of each knob's range.
	firstSpread, lastSpread = 0.3, 0.1
)

// trial is a point of the space, with a coordinate from 0 to 1 for each knob.
type trial struct {
	point []float64
	Score
}

// cost lets a trial just outside the bounds lead the way, since the best lie close to them.
func (t trial) cost() float64 { return t.Slowdown * (1 + t.excess) }

func (t *tuner) search(ctx context.Context, baseline metrics.Summary) (*state.QueueConfig, error) {
	space := newSpace(t.earlier, t.Start, t.bounds.maxWait, baseline.MaxWait)
	random := rand.New(rand.NewPCG(t.Seed, 0))
	centre := slices.Repeat([]float64{0.5}, len(space.knobs))
	var trials []trial
	for len(trials) < t.Trials {
		spread := firstSpread * math.Pow(lastSpread/firstSpread, float64(len(trials))/float64(t.Trials))
		round := sample(random, centre, spread)
		round = round[:min(len(round), t.Trials-len(trials))]
		if err := t.try(ctx, space, round, baseline); err != nil {
			return nil, err
		}
		trials = append(trials, round...)
		slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(a.cost(), b.cost()) })
		centre = recombine(trials[:min(parents, len(trials))])
	}
	best := slices.MinFunc(trials, func(a, b trial) int {
		return cmp.Or(cmp.Compare(a.excess, b.excess), cmp.Compare(a.Slowdown, b.Slowdown))
	})
	return space.queueAt(best.point), nil
}

// sample draws pairs on opposite sides of the centre, so that chance alone does not move it.
func sample(random *rand.Rand, centre []float64, spread float64) (round []trial) {
	for range roundSize / 2 {
		one, other := slices.Clone(centre), slices.Clone(centre)
		for i := range centre {
			step := spread * random.NormFloat64()
			one[i], other[i] = min(1, max(0, one[i]+step)), min(1, max(0, other[i]-step))
		}
		round = append(round, trial{point: one}, trial{point: other})
	}
	return round
}

func (t *tuner) try(ctx context.Context, space *space, round []trial, baseline metrics.Summary) error {
	replays, ctx := onAllCores(ctx)
	for i := range round {
		replays.Go(func() error {
			summary, err := t.fit(ctx, space.queueAt(round[i].point))
			if err != nil {
				return err
			}
			if round[i].Score = t.bounds.score(summary, baseline); t.Tried != nil {
				t.Tried()
			}
			return nil
		})
	}
	return replays.Wait()
}

// recombine returns a mean of the trials in which the earlier count for more.
func recombine(best []trial) []float64 {
	centre, total := make([]float64, len(best[0].point)), 0.0
	for rank, trial := range best {
		weight := math.Log(float64(len(best))+0.5) - math.Log(float64(rank+1))
		total += weight
		for i, x := range trial.point {
			centre[i] += weight * x
		}
	}
	for i := range centre {
		centre[i] /= total
	}
	return centre
}
