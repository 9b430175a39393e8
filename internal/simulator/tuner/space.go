package tuner

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/state"
)

const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour
)

// weightRanges holds the built-in plugins whose weights the search writes afresh.
// Putting short jobs first is what lowers slowdown, and overdue_after bounds
// the waits, so run times start out counting for more than age does.
var weightRanges = map[string]struct{ low, high float64 }{
	"age": {4, 50}, "usage": {6, 60}, "size": {6, 60}, "runtime": {15, 100}, "time_limit": {30, 200},
}

// space is the configs that the search chooses from. The ranges of sizes and
// times come from the log's earlier part, so that it suits any site.
type space struct {
	base  *state.QueueConfig
	knobs []knob
}

// knob is one setting. Its range is searched on a logarithmic scale.
type knob struct {
	low, high float64
	set       func(queue *state.QueueConfig, value float64)
}

// newSpace takes the bound on waits and the baseline's worst wait, in seconds.
func newSpace(w *replay.Workload, start *state.QueueConfig, maxWait, baselineWait float64) *space {
	s := &space{base: proto.CloneOf(start)}
	s.base.Weights = slices.DeleteFunc(s.base.Weights, func(w *state.Weight) bool {
		_, replaced := weightRanges[w.Plugin.GetName()]
		return replaced
	})
	s.addOwnWeights()

	prices := w.Cluster.Prices(start)
	var sizes, limits, runs []float64
	for _, job := range w.Jobs {
		sizes, runs = append(sizes, float64(job.Size.Price(prices))), append(runs, max(1, float64(job.Run)/1000))
		if job.Limit > 0 {
			limits = append(limits, float64(job.Limit)/1000)
		}
	}
	// A bound far above any real wait says nothing of the scale.
	patience := max(1, min(maxWait, 10*baselineWait))
	// An overdue job has yet to wait for room.
	s.add(patience/3, patience*3/4, func(q *state.QueueConfig, v float64) { q.OverdueAfterMs = roundSeconds(v).Milliseconds() })
	s.addSwitch(func(q *state.QueueConfig, usual bool) {
		if q.Backfill = state.QueueConfig_SHORTEST; usual {
			q.Backfill = state.QueueConfig_PRIORITY
		}
	})
	s.addSwitch(func(q *state.QueueConfig, usual bool) { q.FixedRunTimes = !usual })
	s.addWeight("age", "age", patience/4, patience, durationSetting("max_age"))
	if s.addWeight("usage", "usage", 0, 0, nil) {
		s.add(2*day, 30*day, func(q *state.QueueConfig, v float64) { q.HalfLifeMs = roundSeconds(v).Milliseconds() })
		s.add(2*minute, hour, func(q *state.QueueConfig, v float64) { q.LookaheadMs = roundSeconds(v).Milliseconds() })
	}
	if slices.Sort(sizes); sizes[0] < sizes[len(sizes)-1] {
		s.addWeight("size", "size", quantile(sizes, 0.95), 2*quantile(sizes, 1), func(v float64) string { return fmt.Sprintf("max_size = %.0f", math.Ceil(roundNumber(v))) })
	}
	slices.Sort(runs)
	if at := len(s.base.Weights); s.addWeight("runtime", "runtime", quantile(runs, 0.02), quantile(runs, 0.15), durationSetting("shortest")) {
		// Rounding must leave it above shortest.
		low := max(quantile(runs, 0.25), 4*quantile(runs, 0.15))
		s.add(low, max(low, quantile(runs, 0.6)), func(q *state.QueueConfig, v float64) {
			q.Weights[at].Plugin.Body += "\n" + durationSetting("longest")(v)
		})
	}
	// A limit is a promise where an expectation is a guess, so it may earn points of its own.
	if slices.Sort(limits); len(limits) > 0 && limits[0] < limits[len(limits)-1] {
		s.addWeight("time_limit", "time_limit", quantile(limits, 0.75), 1.2*quantile(limits, 0.85), durationSetting("max_limit"))
	}
	return s
}

func (s *space) add(low, high float64, set func(*state.QueueConfig, float64)) {
	s.knobs = append(s.knobs, knob{low, high, set})
}

// addSwitch adds a knob that few trials turn away from its usual side, unless those do better.
func (s *space) addSwitch(set func(q *state.QueueConfig, usual bool)) {
	s.add(1, 8, func(q *state.QueueConfig, v float64) { set(q, v > 1.3) })
}

// addOwnWeights searches near what the user chose, since a weight such as a deadline serves ends that slowdown does not show.
func (s *space) addOwnWeights() {
	var sum float64
	for _, weight := range s.base.Weights {
		sum += math.Abs(weight.Weight)
	}
	for i, weight := range s.base.Weights {
		if weight.Weight != 0 && sum < config.MaxWeightSum/4 {
			s.add(0.5, 2, func(q *state.QueueConfig, v float64) {
				q.Weights[i].Weight = math.Copysign(roundNumber(v*math.Abs(weight.Weight)), weight.Weight)
			})
		}
	}
}

// addWeight adds a built-in weight, if the queue has room, and a knob for its setting, if it has one.
func (s *space) addWeight(name, plugin string, low, high float64, setting func(float64) string) bool {
	at := len(s.base.Weights)
	if at == config.MaxWeights {
		return false
	}
	for slices.ContainsFunc(s.base.Weights, func(w *state.Weight) bool { return w.Name == name }) {
		name += "_tuned"
	}
	s.base.Weights = append(s.base.Weights, &state.Weight{Name: name, Plugin: &state.Plugin{Name: plugin}})
	s.add(weightRanges[plugin].low, weightRanges[plugin].high, func(q *state.QueueConfig, v float64) { q.Weights[at].Weight = roundNumber(v) })
	if setting != nil {
		s.add(low, high, func(q *state.QueueConfig, v float64) { q.Weights[at].Plugin.Body = setting(v) })
	}
	return true
}

func (s *space) queueAt(point []float64) *state.QueueConfig {
	queue := proto.CloneOf(s.base)
	for i, k := range s.knobs {
		k.set(queue, k.low*math.Pow(k.high/k.low, point[i]))
	}
	return queue
}

func durationSetting(name string) func(float64) string {
	return func(seconds float64) string {
		return fmt.Sprintf("%s = %q", name, hcltext.FormatDuration(roundSeconds(seconds)))
	}
}

func quantile(sorted []float64, part float64) float64 {
	return sorted[int(part*float64(len(sorted)-1))]
}

// roundNumber and roundSeconds give values that a person might have typed. They
// also make trials meet on the same settings, and so share a plugin's answers.
func roundNumber(x float64) float64 {
	exponent := int(math.Floor(math.Log10(x))) - 1
	digits := nearest(x/math.Pow10(exponent), 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100)
	if exponent < 0 {
		return digits / math.Pow10(-exponent) // Multiplying by 0.1 would give 1.2000000000000002.
	}
	return digits * math.Pow10(exponent)
}

func roundSeconds(seconds float64) time.Duration {
	unit := 1.0
	for _, larger := range []float64{minute, hour} {
		if seconds >= larger {
			unit = larger
		}
	}
	if seconds >= 3*day {
		unit = day
	}
	return time.Duration(unit*nearest(seconds/unit, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 24, 30, 36, 42, 48, 54, 60)*1000) * time.Millisecond
}

func nearest(x float64, steps ...float64) float64 {
	return slices.MinFunc(steps, func(a, b float64) int { return cmp.Compare(math.Abs(a-x), math.Abs(b-x)) })
}
