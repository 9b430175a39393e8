package metrics

import (
	"slices"

	"github.com/usher/usher/internal/simulator/replay"
)

// Accuracy says how good the expected run times were, each as it stood at its job's start.
// As in slowdown, a time under ten seconds counts as ten.
type Accuracy struct {
	// Jobs counts those that had an expectation, learned or from a time limit. The rest are parts of that.
	Jobs        int     `json:"jobs"`
	WithinTwice float64 `json:"within_twice"`
	Outlived    float64 `json:"outlived"`
	// MedianError is a factor, by which the expectation was too long or too short.
	MedianError float64 `json:"median_error_factor"`
}

// AccuracyOf measures a replay's expectations.
func AccuracyOf(outcomes []replay.Outcome) (a Accuracy) {
	var factors []float64
	for _, outcome := range outcomes {
		if outcome.Expected == 0 {
			continue
		}
		ran, expected := float64(max(outcome.Run, shortRunMs)), float64(max(outcome.Expected, shortRunMs))
		factors = append(factors, max(ran/expected, expected/ran))
		if factors[len(factors)-1] <= 2 {
			a.WithinTwice++
		}
		if ran > expected {
			a.Outlived++
		}
	}
	if a.Jobs = len(factors); a.Jobs > 0 {
		slices.Sort(factors)
		a.WithinTwice, a.Outlived, a.MedianError = a.WithinTwice/float64(a.Jobs), a.Outlived/float64(a.Jobs), factors[a.Jobs/2]
	}
	return a
}
