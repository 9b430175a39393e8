package broker

import (
	"fmt"

	"github.com/usher/usher/state"
)

// barrier is the cap that keeps a class from starting, as a snapshot holds it.
type barrier struct {
	state.Cap
	tenant     string
	need, room int64
	account    state.Account
	stuck      bool
	// savingFor is the ID of the job that it gives way to, if that is all.
	savingFor string
}

// classID tells a class by what its jobs' cards have.
type classID struct {
	kind   *kind
	shape  *Shape
	family *family
}

// unbacked stands for the guarantee that a job which cannot be preempted lacks.
var unbacked = &barrier{Cap: state.Cap{Kind: state.CapPinned}, stuck: true}

// barriers returns one for each class that a cap holds back.
func (b *Broker) barriers() map[classID]*barrier {
	barriers, atGates := map[classID]*barrier{}, map[*gate]*barrier{}
	if len(b.limits.all) == 0 && b.config.Preemption == nil {
		return nil
	}
	for _, l := range b.levelsByKey {
		for _, c := range l.classes.players {
			id := classID{c.kind, c.shape, c.family}
			switch p := c.binding(); {
			case c.unbacked:
				barriers[id] = unbacked
			case p == nil:
			case p.is == open:
				barriers[id] = b.barrierAt(p.gate, p.over)
				barriers[id].savingFor = b.cardOf(p.yieldsTo).id
			default:
				if atGates[p.gate] == nil {
					atGates[p.gate] = b.barrierAt(p.gate, p.lacks)
				}
				barriers[id] = atGates[p.gate]
			}
		}
	}
	return barriers
}

// binding returns the pass at the gate that will hold the class longest, and of those the lowest, or nil.
func (c *class) binding() (found *pass) {
	for _, p := range c.passes {
		if found == nil && (p.is != open || p.yieldsTo != nil) || found != nil && p.is > found.is {
			found = p
		}
	}
	return found
}

func (b *Broker) barrierAt(g *gate, i int) *barrier {
	m := g.limit
	r := &barrier{Cap: m.caps[i], tenant: m.level.key.Name, need: g.needs[i], room: m.room[i], stuck: g.is == stuck}
	if r.Kind == state.CapBudget {
		r.account = r.Account(m.level.row, b.now+b.limits.skew)
	}
	return r
}

func (r *barrier) cause() Cause {
	return [...]Cause{state.CapRunning: TenantLimit, state.CapQuota: Quota, state.CapPinned: Guarantee, state.CapBudget: Budget}[r.Kind]
}

func (r *barrier) describe(c *card) string {
	const pinned = "it cannot be preempted, so it starts only within a guarantee"
	switch most, need := r.Amount(r.Most), r.Amount(r.need); {
	case r == unbacked:
		return fmt.Sprintf("%s, and tenant %q has none of what it asks for", pinned, c.owner.key.Name)
	case r.Kind == state.CapRunning:
		return r.describeRunning()
	case r.Kind == state.CapBudget:
		return r.describeBudget(state.Load{TimeLimitMs: c.shape.TimeLimit})
	case r.Kind == state.CapPinned:
		return fmt.Sprintf("%s: it needs %s, and such jobs hold %s of the %s of tenant %q", pinned, need, r.Amount(r.Most-r.room), most, r.tenant)
	case r.savingFor != "":
		return fmt.Sprintf("tenant %q saves the room under its quota of %s for job %q, which is larger and comes first", r.tenant, most, r.savingFor)
	case r.stuck:
		return fmt.Sprintf("it needs %s, and the whole quota of tenant %q is %s", need, r.tenant, most)
	default:
		return fmt.Sprintf("it needs %s, and tenant %q holds %s under its quota of %s", need, r.tenant, r.Amount(r.Most-r.room), most)
	}
}

func (r *barrier) describeRunning() string {
	switch {
	case r.savingFor != "":
		return fmt.Sprintf("tenant %q saves the room under its max_running of %d for overdue gang %q", r.tenant, r.Most, r.savingFor)
	case r.need > 1:
		return fmt.Sprintf("a gang of %d would take tenant %q over its max_running of %d", r.need, r.tenant, r.Most)
	}
	return fmt.Sprintf("tenant %q is at its max_running of %d", r.tenant, r.Most)
}

func (r *barrier) describeBudget(load state.Load) string {
	a := r.account
	text := fmt.Sprintf("it could use %s, and tenant %q has %s left of its budget of %s for the %s",
		r.Amount(r.need), r.tenant, r.Amount(max(0, r.room)), r.Amount(a.Budget+a.Granted), r.Period.Word())
	if a.Committed > 0 {
		text += fmt.Sprintf(", after the %s kept for what runs", r.Amount(a.Committed))
	}
	if r.need <= r.Most {
		text += fmt.Sprintf("; it renews on %v", a.Renews)
	}
	if r.room > 0 {
		text += "; " + load.LimitAdvice()
	}
	return text
}
