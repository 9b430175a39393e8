package broker

import (
	"math"
	"slices"

	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
)

// jobAnswer is a weight's word on a job.
type jobAnswer struct {
	*pattern
	// begins is when the knots count from. It is kept as the time since the job's
	// origin, which makes the words on all jobs' ages the same.
	begins int64
}

// pattern is never changed.
type pattern struct {
	// Nil if the plugin has not answered.
	knots   []knot
	reason  string
	renewAt int64
	hash    uint64
}

// knot is a corner of a job's curve.
type knot struct {
	at     int64
	factor float64
}

var noAnswer = jobAnswer{pattern: &pattern{renewAt: state.Never}}

// horizon bounds a knot's distance, in seconds, so that times cannot overflow.
const horizon = 1000 * 365 * 24 * 3600

// appendKnots counts them from the first, whose time it returns.
func appendKnots(knots []knot, c curve.Curve, askedAt int64) (_ []knot, begins int64) {
	for i, point := range c {
		at := askedAt + int64(math.Round(min(max(point.X, -horizon), horizon)*1000))
		if i == 0 {
			begins = at
		}
		knots = append(knots, knot{at - begins, point.Y})
	}
	if len(c) == 1 {
		begins = 0 // A flat curve has no corner to wait for.
	}
	return knots, begins
}

// line returns the line that the weighted curve follows at now.
func (a jobAnswer) line(weight float64, now int64) line {
	l := segment(a.knots, weight, now-a.begins)
	if l.since = now; l.until != state.Never {
		l.until += a.begins
	}
	return l
}

// patterns remembers recent patterns, each in the place that its hash picks.
type patterns [1 << 10]*pattern

// intern returns a pattern of these parts. It keeps no hold on knots.
func (p *patterns) intern(knots []knot, reason string, renewAt int64) *pattern {
	hash := uint64(len(reason))
	for _, k := range knots {
		hash = mix(hash ^ uint64(k.at) ^ math.Float64bits(k.factor))
	}
	place := &p[hash%uint64(len(p))]
	if known := *place; known == nil || known.renewAt != renewAt || known.reason != reason || !slices.Equal(known.knots, knots) {
		*place = &pattern{append([]knot(nil), knots...), reason, renewAt, hash}
	}
	return *place
}

// answerSet is all the weights' words on a job, which many jobs share. It is never changed.
type answerSet struct{ byWeight []jobAnswer }

// all returns none for nil.
func (s *answerSet) all() []jobAnswer {
	if s == nil {
		return nil
	}
	return s.byWeight
}

// answerSets remembers recent sets, as patterns does.
type answerSets [1 << 10]*answerSet

// intern returns a set of these answers. It keeps no hold on the slice.
func (s *answerSets) intern(answers []jobAnswer) *answerSet {
	var hash uint64
	for _, a := range answers {
		hash = mix(hash ^ a.hash ^ uint64(a.begins) + 1)
	}
	place := &s[hash%uint64(len(s))]
	if *place == nil || !slices.Equal((*place).byWeight, answers) {
		*place = &answerSet{append([]jobAnswer(nil), answers...)}
	}
	return *place
}

func mix(hash uint64) uint64 {
	hash *= 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}
