package state

import (
	"slices"

	"github.com/usher/usher/state/resource"
)

// This file is the way between vectors and the rows that store them.

func vectorOf(cpu, memory int64, named []*Amount) resource.Vector {
	size := resource.Vector{CPU: cpu, Memory: memory}
	for _, amount := range named {
		size = size.With(amount.Name, amount.Count)
	}
	return size
}

func stored(size resource.Vector) (cpu, memory int64, named []*Amount) {
	for name, count := range size.Named() {
		named = append(named, &Amount{Name: name, Count: count})
	}
	return size.CPU, size.Memory, named
}

// VectorOf returns amounts as a vector.
func VectorOf(amounts []*Amount) resource.Vector { return vectorOf(0, 0, amounts) }

// Amounts returns what a vector has besides CPU and memory.
func Amounts(size resource.Vector) []*Amount {
	_, _, named := stored(size)
	return named
}

// Size returns what each of the group's allocations takes of any node, its cores aside.
func (g *Group) Size() resource.Vector { return vectorOf(g.CpuMhz, g.MemoryMb, g.Named) }

// Request returns all that each of the group's allocations asks for.
func (g *Group) Request() resource.Vector {
	if g.Cores == 0 && g.Pooled == nil {
		return g.Size()
	}
	return g.Size().With(resource.Cores, g.Cores).Plus(VectorOf(g.Pooled))
}

// SetSize is for a group that is not yet in a row.
func (g *Group) SetSize(size resource.Vector) { g.CpuMhz, g.MemoryMb, g.Named = stored(size) }

// Price returns what its tenant is charged for each second.
func (a *Allocation) Price() int64 { return a.CpuMhz + a.MemoryMb + a.NamedPrice }

// Size returns what the allocation holds of its node.
func (a *Allocation) Size() resource.Vector { return vectorOf(a.CpuMhz, a.MemoryMb, a.Named) }

// SetSize is for an allocation that is not yet a row.
func (a *Allocation) SetSize(size resource.Vector) { a.CpuMhz, a.MemoryMb, a.Named = stored(size) }

// Size returns the sum over all the allocations that the job asked for.
func (r *Record) Size() resource.Vector { return vectorOf(r.CpuMhz, r.MemoryMb, r.Named) }

// Totals returns the number of the allocations that the spec asks for, and the sum of their requests.
func (s *Spec) Totals() (count int32, size resource.Vector) {
	for _, group := range s.Groups {
		count, size = count+group.Count, size.Plus(group.Request().Times(int64(group.Count)))
	}
	return count, size
}

// Price is that of all the allocations that the spec asks for.
func (s *Spec) Price(prices resource.Vector) int64 {
	_, size := s.Totals()
	return size.Price(prices)
}

// within reports whether the spec costs no more than another at any prices.
func (s *Spec) within(other *Spec) bool {
	_, size := s.Totals()
	_, bound := other.Totals()
	return size.Price(resource.Vector{}) <= bound.Price(resource.Vector{}) && bound.Others().Holds(size.Others())
}

// Format returns the oldest format whose servers follow all of the spec.
func (s *Spec) Format() uint32 {
	if s.AsksForMore() || s.BeginTime != 0 || s.Notify != nil || slices.ContainsFunc(s.Dependencies, (*Dependency).GetOnFailure) ||
		slices.ContainsFunc(s.Groups, func(g *Group) bool { return g.Array != "" || g.Throttle != 0 || g.After != nil }) {
		return FormatOfOwners
	}
	return 1
}

// AsksForMore reports whether the spec asks for anything but CPU in MHz and memory.
func (s *Spec) AsksForMore() bool {
	return slices.ContainsFunc(s.Groups, func(g *Group) bool { return g.Cores != 0 || g.Named != nil || g.Pooled != nil })
}
