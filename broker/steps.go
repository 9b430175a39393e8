package broker

import (
	"slices"

	"github.com/usher/usher/state"
)

// step is how one level stands among its siblings.
type step struct {
	key           state.TenantKey
	answers       []tenantAnswer
	share, excess float64
	// alone says that it has no siblings.
	alone bool
}

func (b *Broker) stepOf(l *level) step {
	at := step{key: l.key, answers: l.tenant.answers, alone: l.parent.onlyChild() != nil}
	if at.alone {
		return at
	}
	at.excess = b.excessOf(l)
	at.share = l.parent.children.usage.share(b.usageOf(l))
	return at
}

// Level is what one level of the tenant tree does to a weight's factor.
type Level struct {
	state.TenantKey
	// Share is its part of its siblings' usage, each divided by its shares. Excess is what counts of that: all of
	// it at the top of the tree, and further down what it has above the least among those with a job to start.
	Share, Excess float64
	// Factor is the factor once this level and those above it are counted.
	Factor float64
}

// tenantFactor follows the steps from the top of the tree down to an owner. It lists the levels if more than the top has a say.
func tenantFactor(steps []step, weight int, multiplier float64) (factor float64, levels []Level) {
	nested := slices.ContainsFunc(steps[1:], func(s step) bool { return !s.alone || s.key.Name != steps[0].key.Name })
	for i, s := range steps {
		var idleAbove float64
		if i > 0 {
			idleAbove = steps[i-1].answers[weight].factor(multiplier, 0)
		}
		factor += s.answers[weight].factor(multiplier, s.excess) - idleAbove
		if nested && (i == 0 || !s.alone || s.key.Name != steps[i-1].key.Name) {
			levels = append(levels, Level{s.key, s.share, s.excess, factor})
		}
	}
	return factor, levels
}

// stepPoints is Broker.pointsAt for a step.
func (f formula) stepPoints(s step) int64 {
	if s.key.Part == state.Tenant_OWNER {
		return f.tenantPoints(s.answers, s.excess)
	}
	return f.tenantPoints(s.answers, s.excess) - f.tenantPoints(s.answers, 0)
}
