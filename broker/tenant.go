package broker

import (
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
)

type tenant struct {
	name string
	// number is its place in a snapshot. It passes to another tenant once this one is gone.
	number int32
	row    *state.Tenant
	// From the config.
	shares     float64
	maxRunning int32

	// Its parts in the sum of all usage.
	past, level float64
	tenantTree  *tenantTree
	seat        int

	// One for each weight. It is replaced, never changed, so that snapshots can share it.
	answers       []tenantAnswer
	unscored, due weightSet

	entries int
	classes tournament[*class]
	shelf   *shelf
	gangs   map[*class]struct{}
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

// room returns how many more allocations the tenant may hold.
func (t *tenant) room() int32 {
	if t.maxRunning == 0 {
		return math.MaxInt32
	}
	return t.maxRunning - t.row.GetRunning()
}

func (t *tenant) configure(config *state.QueueConfig) {
	t.shares, t.maxRunning = config.Shares(t.name), config.Policy(t.name).GetMaxRunning()
	t.roomChanged()
}

func (t *tenant) roomChanged() {
	t.touch()
	for gang := range t.gangs {
		gang.touch()
	}
}

func (t *tenant) repoint() {
	for _, c := range t.classes.players {
		c.repoint()
	}
}

func (t *tenant) touch() { t.tenantTree.touch(t.seat) }

func (t *tenant) takeSeat(seat int) { t.seat = seat }

// Tenant returns a tenant's row as the broker last heard of it, or nil.
func (b *Broker) Tenant(name string) *state.Tenant {
	if t := b.tenantsByName[name]; t != nil {
		return t.row
	}
	return nil
}

// UpdateTenant takes in a tenant's row, or nil once it is gone.
func (b *Broker) UpdateTenant(name string, row *state.Tenant) {
	t := b.tenantNamed(name)
	t.row = row
	t.roomChanged()
	b.recount(t)
	b.dropIfIdle(t)
}

func (b *Broker) tenantNamed(name string) *tenant {
	if t := b.tenantsByName[name]; t != nil {
		return t
	}
	t := &tenant{name: name, answers: make([]tenantAnswer, len(b.formula)), unscored: allWeights, tenantTree: &b.tenantTree, gangs: map[*class]struct{}{}}
	for i := range t.answers {
		t.answers[i].renewAt = state.Never
	}
	if last := len(b.freeNumbers) - 1; last >= 0 {
		t.number, b.freeNumbers = b.freeNumbers[last], b.freeNumbers[:last]
	} else {
		t.number = int32(len(b.tenants))
	}
	b.tenantTree.add(t)
	t.configure(b.config)
	b.tenantsByName[name] = t
	b.tenants = slices.Insert(b.tenants, b.tenantPlace(name), t)
	b.tenantsUnscored = true
	return t
}

func (b *Broker) dropIfIdle(t *tenant) {
	if t.row == nil && t.entries == 0 {
		delete(b.tenantsByName, t.name)
		b.tenantTree.remove(t.seat)
		b.freeNumbers = append(b.freeNumbers, t.number)
		at := b.tenantPlace(t.name)
		b.tenants = slices.Delete(b.tenants, at, at+1)
	}
}

func (b *Broker) tenantPlace(name string) int {
	at, _ := slices.BinarySearchFunc(b.tenants, name, func(t *tenant, name string) int { return strings.Compare(t.name, name) })
	return at
}
