package state

import "github.com/usher/usher/state/resource"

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

// Size returns what each of the group's allocations asks for.
func (g *Group) Size() resource.Vector { return vectorOf(g.CpuMhz, g.MemoryMb, g.Named) }

// SetSize is for a group that is not yet in a row.
func (g *Group) SetSize(size resource.Vector) { g.CpuMhz, g.MemoryMb, g.Named = stored(size) }

// Size returns what the allocation holds.
func (a *Allocation) Size() resource.Vector { return vectorOf(a.CpuMhz, a.MemoryMb, a.Named) }

// SetSize is for an allocation that is not yet a row.
func (a *Allocation) SetSize(size resource.Vector) { a.CpuMhz, a.MemoryMb, a.Named = stored(size) }

// Size returns the sum over all the allocations that the job asked for.
func (r *Record) Size() resource.Vector { return vectorOf(r.CpuMhz, r.MemoryMb, r.Named) }

// Totals returns the number of the allocations that the spec asks for, and the sum of their sizes.
func (s *Spec) Totals() (count int32, size resource.Vector) {
	for _, group := range s.Groups {
		count, size = count+group.Count, size.Plus(group.Size().Times(int64(group.Count)))
	}
	return count, size
}

// Price is that of all the allocations that the spec asks for.
func (s *Spec) Price() int64 {
	_, size := s.Totals()
	return size.Price()
}
