package broker

import (
	"slices"
	"strings"

	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
)

// tenant is what the weights have said of one name. Its levels share that.
type tenant struct {
	name   string
	levels map[*level]struct{}

	// One for each weight. It is replaced, never changed, so that snapshots can share it.
	answers       []tenantAnswer
	unscored, due weightSet
	// idle is its points at a share of 0. As the share grows, they change at a rate within slopes.
	idle   int64
	slopes slopes
}

type tenantAnswer struct {
	// Nil if the plugin has not answered.
	curve   curve.Curve
	reason  string
	renewAt int64
}

func (a *tenantAnswer) factor(weight, x float64) float64 {
	if a.curve == nil {
		return worstFactor(weight)
	}
	return a.curve.At(x)
}

// reshape follows a change to a tenant's answers, or to the weights.
func (b *Broker) reshape(t *tenant, runTimes bool) {
	t.idle, t.slopes = b.formula.tenantPoints(t.answers, 0), b.formula.slopes(t.answers)
	b.rising = b.rising || t.slopes.most > 0
	for l := range t.levels {
		if l.touch(); runTimes {
			for _, c := range l.classes.players {
				c.repoint()
			}
		}
	}
}

func (b *Broker) tenantNamed(name string) *tenant {
	if t := b.tenantsByName[name]; t != nil {
		return t
	}
	t := &tenant{name: name, levels: map[*level]struct{}{}, answers: make([]tenantAnswer, len(b.formula)), unscored: allWeights}
	for i := range t.answers {
		t.answers[i].renewAt = state.Never
	}
	b.reshape(t, false)
	b.tenantsByName[name] = t
	b.tenants = slices.Insert(b.tenants, b.tenantPlace(name), t)
	b.tenantsUnscored = true
	return t
}

func (b *Broker) dropIfBare(t *tenant) {
	if len(t.levels) == 0 {
		delete(b.tenantsByName, t.name)
		at := b.tenantPlace(t.name)
		b.tenants = slices.Delete(b.tenants, at, at+1)
	}
}

func (b *Broker) tenantPlace(name string) int {
	at, _ := slices.BinarySearchFunc(b.tenants, name, func(t *tenant, name string) int { return strings.Compare(t.name, name) })
	return at
}
