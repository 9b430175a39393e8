package broker

import (
	"slices"

	"github.com/usher/usher/state"
)

// kind is the waiting jobs that share one expected run time. They hold no copy
// of it, so a change costs a visit to each of its classes, and none to a job.
type kind struct {
	traits  state.Traits
	learner *learner
	owner   *level
	// number is its place among the broker's expectations.
	number  int32
	entries int
	classes []*class
	// latest is the last profile made for one of its jobs, which the next will likely share.
	latest *profile
}

// learner is what is known of the run times of one owner in one tenant.
type learner struct {
	ownerKey
	row   *state.RunTimes
	kinds map[uint64]*kind
}

type ownerKey struct{ tenant, name string }

// expectations holds each kind's run time side by side, for snapshots to copy.
type expectations struct {
	runMs []int64
	free  []int32
}

func (x *expectations) open(runMs int64) (number int32) {
	if len(x.free) == 0 {
		x.free, x.runMs = append(x.free, int32(len(x.runMs))), append(x.runMs, 0)
	}
	number, x.free = x.free[len(x.free)-1], x.free[:len(x.free)-1]
	x.runMs[number] = runMs
	return number
}

func (b *Broker) expected(k *kind) int64 { return b.expectations.runMs[k.number] }

func (b *Broker) learnerNamed(key ownerKey) *learner {
	o := b.learners[key]
	if o == nil {
		o = &learner{ownerKey: key, kinds: map[uint64]*kind{}}
		b.learners[key] = o
	}
	return o
}

// kindOf returns the kind of a job's next placement, and counts the job in it.
func (b *Broker) kindOf(job *state.Job, group int, owner *level) *kind {
	traits := b.config.TraitsOf(job, group)
	o := b.learnerNamed(ownerKey{owner.key.Name, owner.key.Owner})
	k := o.kinds[traits.Key()]
	if k == nil {
		k = &kind{traits: traits, learner: o, owner: owner, number: b.expectations.open(o.row.Expect(traits).RunMs)}
		o.kinds[traits.Key()] = k
	}
	k.entries++
	return k
}

func (b *Broker) leaveKind(k *kind) {
	if k.entries--; k.entries == 0 {
		b.expectations.free = append(b.expectations.free, k.number)
		delete(k.learner.kinds, k.traits.Key())
		b.dropIfUnknown(k.learner)
	}
}

func (b *Broker) dropIfUnknown(o *learner) {
	if o.row == nil && len(o.kinds) == 0 {
		delete(b.learners, o.ownerKey)
	}
}

// UpdateRunTimes takes in what has been learned of an owner's jobs, or nil once that is gone.
func (b *Broker) UpdateRunTimes(tenant, name string, row *state.RunTimes) {
	o := b.learnerNamed(ownerKey{tenant, name})
	before := o.row
	o.row = row
	defer b.dropIfUnknown(o)
	// Of a few kinds it is quicker to renew all than to find out which have changed.
	if len(o.kinds) > len(row.GetKinds()) {
		if changed := changedKinds(before, row); !slices.ContainsFunc(changed, isLoose) {
			for _, learned := range changed {
				b.renewExpectation(o.kinds[learned.Key])
			}
			return
		}
	}
	for _, k := range o.kinds {
		b.renewExpectation(k)
	}
}

func isLoose(k *state.RunTimes_Kind) bool { return k.Likeness != state.RunTimes_WORK_SIZE_LIMIT }

// changedKinds returns those that only one of two rows has. Rows share the kinds that are the same.
func changedKinds(before, after *state.RunTimes) (changed []*state.RunTimes_Kind) {
	for _, rows := range [][2]*state.RunTimes{{before, after}, {after, before}} {
		for _, k := range rows[0].GetKinds() {
			if !slices.Contains(rows[1].GetKinds(), k) {
				changed = append(changed, k)
			}
		}
	}
	return changed
}

// renewExpectation passes over nil.
func (b *Broker) renewExpectation(k *kind) {
	if k == nil {
		return
	}
	runMs := k.learner.row.Expect(k.traits).RunMs
	if runMs == b.expected(k) {
		return
	}
	b.expectations.runMs[k.number] = runMs
	for _, c := range k.classes {
		b.shelf.reexpect(c, runMs)
		c.owner.shelf.reexpect(c, runMs)
		c.repoint()
		b.outdate(c)
	}
}
