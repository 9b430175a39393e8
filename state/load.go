package state

import (
	"cmp"
	"strconv"

	"github.com/usher/usher/state/resource"
)

// Millicores is how many of a quota's units make a core.
const Millicores = 1000

// Load is what a placement puts on its tenants' caps.
type Load struct {
	Allocations int32
	// Size is their sum, with what they take of pools. Its CPU is in thousandths of a core.
	Size resource.Vector
	// TimeLimitMs is Never if there is none.
	TimeLimitMs int64
	// Pinned says that they cannot be preempted.
	Pinned bool
}

// InCores converts a size's MHz for a Load, given those of a core or else 0.
func InCores(size resource.Vector, coreMHz int64) resource.Vector {
	coreMHz = cmp.Or(coreMHz, resource.UsualCoreMHz)
	size.CPU = (size.CPU*Millicores + coreMHz - 1) / coreMHz
	return size
}

// Load returns the allocation's own.
func (a *Allocation) Load() Load {
	return Load{1, InCores(a.Size(), a.CoreMhz).Plus(VectorOf(a.Pooled)), cmp.Or(a.TimeLimitMs, Never), a.Pinned}
}

// Amount returns how much of a resource it has, in a quota's units.
func (l Load) Amount(name string) int64 {
	switch name {
	case resource.Cores:
		return l.Size.CPU
	case resource.Memory:
		return l.Size.Memory
	}
	return l.Size.Amount(name)
}

// MetaPreemptible is the meta key by which a job asks not to be preempted.
const MetaPreemptible = "usher_preemptible"

// Pins reports whether a job has asked not to be preempted, in a queue that preempts.
func (c *QueueConfig) Pins(job *Job) bool {
	if c.Preemption == nil {
		return false
	}
	value, _ := job.MetaValue(MetaPreemptible)
	preemptible, err := strconv.ParseBool(cmp.Or(value, "true"))
	return err == nil && !preemptible
}

// leastLoad returns the least that a placement of a spec's group, or else of its gang, comes to on
// cores of at most so many MHz. If that is 0, what it asks in MHz is left out.
func (c *QueueConfig) leastLoad(spec *Spec, group *Group, coreMHz int64) Load {
	load, request := Load{Allocations: 1, TimeLimitMs: c.TimeLimit(group)}, group.Request()
	if spec.Gang {
		load.Allocations, request = spec.Totals()
		load.TimeLimitMs = c.LongestTimeLimit(spec)
	}
	if load.Size = InCores(request, coreMHz); coreMHz == 0 {
		load.Size.CPU = 0
	}
	load.Size.CPU += request.Amount(resource.Cores) * Millicores
	load.TimeLimitMs = cmp.Or(load.TimeLimitMs, Never)
	return load
}
