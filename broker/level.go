package broker

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/state"
)

// level is a node of the tenant tree, which has one for each of the state's rows. The leaves are owners.
type level struct {
	key    state.TenantKey
	tenant *tenant
	// number is its place in a snapshot. It passes to another level once this one is gone.
	number int32
	row    *state.Tenant

	// From the config. The root has no parent, and limit is nil without caps.
	parent *level
	shares float64
	limit  *limit

	// Its seat among its siblings, and its parts in the sum of their usage.
	seat         int
	past, steady float64
	children     siblings

	// An owner's jobs.
	entries int
	classes tournament[*class]
	shelf   *shelf
}

// siblings is the levels that divide one parent's due.
type siblings struct {
	// sorted is by key, which fixes the order of sums.
	sorted []*level
	tree   tenantTree
	usage  usage
	// latest is the instant for which the tree is prepared, if ready is set.
	latest instant
	ready  bool
}

func (l *level) isOwner() bool { return l.key.Part == state.Tenant_OWNER }

// onlyChild returns nil unless a level below the root has just one. There is then nothing to compare, and its siblings are not kept up.
func (l *level) onlyChild() *level {
	if len(l.children.sorted) != 1 || l.parent == nil {
		return nil
	}
	return l.children.sorted[0]
}

func (l *level) takeSeat(seat int) { l.seat = seat }

// touch says that something at or below the level has changed.
func (l *level) touch() {
	for ; l.parent != nil; l = l.parent {
		l.parent.children.tree.touch(l.seat)
		if l.parent.children.ready = false; l.limit != nil {
			l.limit.touch()
		}
	}
}

// TenantRow returns a row as the broker last heard of it, or nil.
func (b *Broker) TenantRow(key state.TenantKey) *state.Tenant {
	if l := b.levelsByKey[key]; l != nil {
		return l.row
	}
	return nil
}

// UpdateTenant takes in a row of the tenant tree, or nil once it is gone.
func (b *Broker) UpdateTenant(key state.TenantKey, row *state.Tenant) {
	l := b.levelAt(key)
	// A row mostly comes back from the state as it was assumed.
	if l.row, row = row, l.row; row == nil || !row.EqualVT(l.row) {
		l.touch()
		b.recount(l)
		b.dropIfIdle(l)
	}
}

// Charge replaces each row from a candidate's owner up to the top of the tree. A row may be nil.
func (b *Broker) Charge(c Candidate, charged func(state.TenantKey, *state.Tenant) *state.Tenant) {
	for l := c.entry.class.owner; l.parent != nil; l = l.parent {
		l.row = charged(l.key, l.row)
		b.recount(l)
	}
	c.entry.class.owner.touch()
}

func (b *Broker) levelAt(key state.TenantKey) *level {
	if l := b.levelsByKey[key]; l != nil {
		return l
	}
	l := &level{key: key, tenant: b.tenantNamed(key.Name)}
	if last := len(b.freeNumbers) - 1; last >= 0 {
		l.number, b.freeNumbers = b.freeNumbers[last], b.freeNumbers[:last]
	} else {
		l.number, b.levels = int32(len(b.levels)), append(b.levels, nil)
	}
	b.levels[l.number], b.levelsByKey[key], l.tenant.levels[l] = l, l, struct{}{}
	b.attach(l)
	return l
}

// attach puts a level where the config says that it belongs.
func (b *Broker) attach(l *level) {
	parent := &b.root
	for key := range b.config.Upwards(l.key) {
		if key != l.key {
			parent = b.levelAt(key)
			break
		}
	}
	l.parent, l.shares, l.limit, l.past, l.steady = parent, 1, nil, 0, 0
	if l.key == b.config.LimitKey(l.key.Name) {
		l.shares, l.limit = b.config.Shares(l.key.Name), b.limitOf(l)
	}
	s := &parent.children
	s.tree.add(l)
	s.sorted = slices.Insert(s.sorted, s.place(l), l)
	if len(s.sorted) == 2 && parent != &b.root {
		b.rebase(s)
	}
	l.touch()
}

func (b *Broker) dropIfIdle(l *level) {
	for ; l.parent != nil && l.row == nil && l.entries == 0 && len(l.children.sorted) == 0; l, l.parent = l.parent, nil {
		l.touch()
		s := &l.parent.children
		at := s.place(l)
		s.tree.remove(l.seat)
		s.sorted = slices.Delete(s.sorted, at, at+1)
		b.levels[l.number], b.freeNumbers = nil, append(b.freeNumbers, l.number)
		delete(b.levelsByKey, l.key)
		delete(b.limits.all, l.limit)
		delete(l.tenant.levels, l)
		b.dropIfBare(l.tenant)
	}
}

func byKey(a, b *level) int {
	return cmp.Or(strings.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Part, b.key.Part), strings.Compare(a.key.Owner, b.key.Owner))
}

func (s *siblings) place(l *level) int {
	at, _ := slices.BinarySearchFunc(s.sorted, l, byKey)
	return at
}

// replant builds the tree afresh from the levels that there are, after a change of config.
func (b *Broker) replant() {
	levels := slices.SortedFunc(maps.Values(b.levelsByKey), byKey)
	b.root.children, b.limits.all, b.limits.touched = siblings{}, map[*limit]struct{}{}, nil
	for _, l := range levels {
		l.parent, l.children, l.limit = nil, siblings{}, nil
	}
	for _, l := range levels {
		b.attach(l)
	}
	for _, l := range levels {
		if b.levelsByKey[l.key] == l {
			b.dropIfIdle(l)
		}
	}
	b.rebase(&b.root.children)
	for _, l := range b.levelsByKey {
		if len(l.children.sorted) > 1 {
			b.rebase(&l.children)
		}
		for _, c := range l.classes.players {
			c.passes = nil
			b.passGates(c)
		}
	}
}
