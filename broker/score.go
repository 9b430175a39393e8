package broker

import (
	"math"

	"github.com/usher/usher/state"
)

// Scores are fixed point, so that comparing them needs no tolerance and the
// instant at which one overtakes another is a whole number. The scale is
// decimal, so that 0.3 + 0.7 ties with 1, and leaves room for weights whose
// absolute values add up to a million.
const scale = 1e12

func points(weight, factor float64) int64 { return int64(math.Round(weight * factor * scale)) }

// worstFactor stands in for an answer that a plugin has not given.
func worstFactor(weight float64) float64 {
	if weight < 0 {
		return 1
	}
	return 0
}

// line is a score from one instant until its next corner.
type line struct {
	since, until int64
	value, slope int64
}

// ray is a line by its value at time 0. That may overflow, and the overflow cancels out in at.
type ray struct{ intercept, slope int64 }

func (l *line) ray() ray { return ray{l.value - l.slope*l.since, l.slope} }

func (r ray) at(now int64) int64 { return r.intercept + r.slope*now }

func (l *line) add(other line) {
	l.value += other.value
	l.slope += other.slope
	l.until = min(l.until, other.until)
}

// segment returns the line that a weighted curve follows at now. Each segment
// starts from its own exact corner, so the truncation of slopes never adds up
// and the result does not depend on when it is taken.
func segment(knots []knot, weight float64, now int64) line {
	if len(knots) == 0 {
		return line{now, state.Never, points(weight, worstFactor(weight)), 0}
	}
	if now < knots[0].at {
		return line{now, knots[0].at, points(weight, knots[0].factor), 0}
	}
	for i := 1; i < len(knots); i++ {
		if from, to := knots[i-1], knots[i]; now < to.at {
			start := points(weight, from.factor)
			slope := (points(weight, to.factor) - start) / (to.at - from.at)
			return line{now, to.at, start + slope*(now-from.at), slope}
		}
	}
	return line{now, state.Never, points(weight, knots[len(knots)-1].factor), 0}
}

// weight is one term of the formula.
type weight struct {
	*state.Weight
	scope Scope
	// revision tells answers for this plugin and scope from those for an earlier one.
	revision int
	// These are the broker's alone: no snapshot may read them.
	postponed *postponed
	reasking  *reasking
}

// formula is never changed in place, so that snapshots can share it.
type formula []weight

// jobLine returns the part of a score that depends on neither the tenant's share nor the expected run time.
func (f formula) jobLine(c *card, now int64) line {
	now = c.clock(now)
	sum := line{since: now, until: state.Never, value: int64(c.base) * scale}
	for i := range f {
		if f[i].scope == PerJob {
			sum.add(c.answer(i).line(f[i].Weight.Weight, now))
		}
	}
	return sum
}

// tenantPoints returns what the weights that go by shares make of one.
func (f formula) tenantPoints(answers []tenantAnswer, share float64) (sum int64) {
	for i := range f {
		if f[i].scope == PerTenant {
			sum += points(f[i].Weight.Weight, answers[i].factor(f[i].Weight.Weight, share))
		}
	}
	return sum
}

// runTimePoints returns the part of a score that comes from an expected run time.
func (f formula) runTimePoints(answers []tenantAnswer, expected int64) (sum int64) {
	for i := range f {
		if f[i].scope == PerRunTime {
			sum += points(f[i].Weight.Weight, answers[i].factor(f[i].Weight.Weight, float64(expected)/1000))
		}
	}
	return sum
}

// mostTenantPoints is no less than any tenant's points.
func (f formula) mostTenantPoints() (sum int64) {
	for i := range f {
		if f[i].scope == PerTenant {
			sum += max(0, points(f[i].Weight.Weight, 1)) + 1 // For a curve's rounding.
		}
	}
	return sum
}

// slopes returns the range of the rates at which a tenant's points change over shares from 0 to 1.
func (f formula) slopes(answers []tenantAnswer) (sum slopes) {
	for i := range f {
		c := answers[i].curve
		if f[i].scope != PerTenant || len(c) < 2 {
			continue
		}
		var own slopes
		if c[0].X <= 0 && c[len(c)-1].X >= 1 { // Otherwise it is flat somewhere.
			own = slopes{math.Inf(1), math.Inf(-1)}
		}
		for j := 1; j < len(c); j++ {
			// A step counts as a slope so steep that no ceiling holds across any change.
			slope := f[i].Weight.Weight * scale * (c[j].Y - c[j-1].Y) / max(c[j].X-c[j-1].X, 1e-30)
			own = slopes{min(own.least, slope), max(own.most, slope)}
		}
		sum = slopes{sum.least + own.least, sum.most + own.most}
	}
	return sum
}

// Term is one weight's part in a score.
type Term struct {
	Name           string
	Weight, Factor float64
	// Reason is the plugin's own word on the factor, if it gave one.
	Reason string
	// Assumed marks a factor that stands in for a missing answer.
	Assumed bool
	// Levels shows how a factor that goes by shares comes about, if more than the top of the tenant tree has a say.
	Levels []Level
}

// Score is a job's adjusted priority, with its arithmetic.
type Score struct {
	Base  int32
	Terms []Term
	Total float64
}

// score is given the steps from the top of the tenant tree down to the owner.
func (f formula) score(c *card, steps []step, expected, now int64) Score {
	tenant := steps[len(steps)-1].answers
	score := Score{Base: c.base, Terms: make([]Term, len(f))}
	for i, w := range f {
		term := Term{Name: w.Name, Weight: w.Weight.Weight}
		if w.scope != PerJob {
			if term.Reason, term.Assumed = tenant[i].reason, tenant[i].curve == nil; w.scope == PerTenant {
				term.Factor, term.Levels = tenantFactor(steps, i, term.Weight)
			} else {
				term.Factor = tenant[i].factor(term.Weight, float64(expected)/1000)
			}
		} else {
			answer := c.answer(i)
			// A weight of 0 hides its factor, so that is read off at a weight of 1.
			unit := term.Weight
			if unit == 0 {
				unit = 1
			}
			term.Factor = math.Abs(float64(answer.line(unit, c.clock(now)).value) / scale / unit)
			term.Reason, term.Assumed = answer.reason, answer.knots == nil
		}
		score.Terms[i] = term
	}
	total := f.jobLine(c, now).value + f.runTimePoints(tenant, expected)
	for _, s := range steps {
		total += f.stepPoints(s)
	}
	score.Total = float64(total) / scale
	return score
}
