package scheduler

import (
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// Preemption comes to rest because each one is by a single rule. A reclaim brings a tenant closer to its guarantee,
// and takes from none as deep in the tree what it is guaranteed. One by priority takes that from no tenant at all,
// and replaces jobs with one that ranks higher. Neither can go on for ever.

// rights is what a head may take, and from whom.
type rights struct {
	head broker.Candidate
	rule state.Eviction_Rule
	// guarantor is the lowest tenant within whose guarantee it is, if any.
	guarantor string
	base      int32
}

// rightsOf returns those that are worth a search, in the order in which they are tried.
func (s *Scheduler) rightsOf(head broker.Candidate) (all []rights) {
	r := rights{head, state.Eviction_GUARANTEE, head.Guarantor(), head.Base}
	if r.guarantor != "" {
		all = append(all, r)
	}
	if r.rule = state.Eviction_PRIORITY; s.isExpedited(head.Serial) {
		r.rule = state.Eviction_EXPEDITE
	} else if !outranks(s.queue.Config, r.base, s.searches.lowest) {
		return all
	}
	return append(all, r)
}

func outranks(config *state.QueueConfig, base, other int32) bool {
	gap := config.Preemption.PriorityGap
	return gap > 0 && base-other >= gap
}

// victim is a task, or a whole gang, that a head may evict.
type victim struct {
	members []*holding
	// loss is the work that would be lost: price times milliseconds. since is when the youngest member started.
	loss  float64
	since int64
	// draws has what its eviction takes from its tenants' surpluses.
	draws  []draw
	chosen bool
}

// surplus is how far a tenant is above its guarantee in one resource, once what is leaving has left.
type surplus struct {
	state.Cap
	left int64
}

type draw struct {
	from   *surplus
	amount int64
}

// affordable reports whether evicting it, as well as those chosen, takes no tenant below its guarantee.
func (v *victim) affordable() bool {
	return !slices.ContainsFunc(v.draws, func(d draw) bool { return d.amount > d.from.left })
}

func (v *victim) setChosen(chosen bool) {
	v.chosen = chosen
	for _, d := range v.draws {
		if chosen {
			d.from.left -= d.amount
		} else {
			d.from.left += d.amount
		}
	}
}

// judge applies a head's rights to what runs.
type judge struct {
	rights
	s         *Scheduler
	surpluses map[string][]*surplus
	// victims goes by the first member, and has nil for those that are safe.
	victims map[*holding]*victim
}

// victimOf returns nil for a holding that the head may not evict, whatever its age.
func (j *judge) victimOf(h *holding) *victim {
	unit := h.unit()
	v, known := j.victims[unit[0]]
	if !known {
		v = j.weigh(unit)
		j.victims[unit[0]] = v
	}
	return v
}

func (j *judge) weigh(unit []*holding) *victim {
	if slices.ContainsFunc(unit, func(h *holding) bool { return !h.settled() || h.row.Pinned }) {
		return nil
	}
	if !j.reaches(unit[0]) {
		return nil
	}
	v := &victim{members: slices.Clone(unit)}
	for _, h := range unit {
		v.since = max(v.since, h.row.Since())
		v.loss += float64(h.row.Price()) * float64(1+j.s.broker.Now()-h.row.Since())
	}
	for _, from := range j.surplusesOf(unit[0].row.Tenant) {
		d := draw{from: from}
		for _, h := range unit {
			d.amount += from.Need(h.row.Load())
		}
		if d.amount > 0 {
			v.draws = append(v.draws, d)
		}
	}
	return v
}

func (j *judge) reaches(h *holding) bool {
	config, job := j.s.queue.Config, h.of.job
	switch {
	case job == nil || job.Serial == j.head.Serial:
		return false
	case j.rule == state.Eviction_GUARANTEE:
		return !config.Within(h.row.Tenant, j.guarantor)
	}
	return job.ExpediteIndex == 0 && (j.rule == state.Eviction_EXPEDITE || outranks(config, j.base, config.BasePriority(job)))
}

// surplusesOf returns those of a tenant and of the tenants above it. From where its way meets the head's, a reclaim
// owes them nothing, and one by priority may take as much as the head brings.
func (j *judge) surplusesOf(tenant string) []*surplus {
	found, known := j.surpluses[tenant]
	if known {
		return found
	}
	config := j.s.queue.Config
	shared := config.Within(j.head.Tenant, tenant)
	if shared && j.rule == state.Eviction_GUARANTEE {
		return nil
	}
	policy := config.Policy(tenant)
	for c := range config.Caps(policy) {
		if c.Kind != state.CapGuarantee {
			continue
		}
		own := &surplus{c, -c.Room(j.s.broker.TenantRow(config.LimitKey(tenant)), 0)}
		for h := range j.s.timeline.leaving {
			if config.Within(h.row.Tenant, tenant) {
				own.left -= c.Need(h.row.Load())
			}
		}
		if shared {
			own.left = max(0, own.left) + c.Need(j.head.Shape.Load())
		}
		found = append(found, own)
	}
	if policy.GetParent() != "" {
		found = append(found, j.surplusesOf(policy.Parent)...)
	}
	j.surpluses[tenant] = found
	return found
}
