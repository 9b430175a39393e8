package scheduler

import (
	"fmt"
	"math"
)

// Resources is an amount of CPU and memory.
type Resources struct{ CPUMHz, MemoryMB int64 }

// nothing is less than any size, even one of zero.
var nothing = Resources{-1, -1}

func (r Resources) plus(other Resources) Resources {
	return Resources{r.CPUMHz + other.CPUMHz, r.MemoryMB + other.MemoryMB}
}

func (r Resources) minus(other Resources) Resources {
	return Resources{r.CPUMHz - other.CPUMHz, r.MemoryMB - other.MemoryMB}
}

func (r Resources) lower(other Resources) Resources {
	return Resources{min(r.CPUMHz, other.CPUMHz), min(r.MemoryMB, other.MemoryMB)}
}

func (r Resources) upper(other Resources) Resources {
	return Resources{max(r.CPUMHz, other.CPUMHz), max(r.MemoryMB, other.MemoryMB)}
}

func (r Resources) holds(size Resources) bool {
	return r.CPUMHz >= size.CPUMHz && r.MemoryMB >= size.MemoryMB
}

// lacks returns how much must be added to r for it to hold size.
func (r Resources) lacks(size Resources) Resources { return size.minus(r).upper(Resources{}) }

// distance is the larger share of size, of CPU or of memory, that r lacks.
func (r Resources) distance(size Resources) float64 {
	lack := r.lacks(size)
	return math.Max(float64(lack.CPUMHz)/float64(max(1, size.CPUMHz)), float64(lack.MemoryMB)/float64(max(1, size.MemoryMB)))
}

// String leaves out a resource of which there is none.
func (r Resources) String() string {
	switch {
	case r.MemoryMB == 0:
		return fmt.Sprintf("%d MHz", r.CPUMHz)
	case r.CPUMHz == 0:
		return fmt.Sprintf("%d MB", r.MemoryMB)
	}
	return fmt.Sprintf("%d MHz and %d MB", r.CPUMHz, r.MemoryMB)
}

func roundUp(amount, step int64) int64 {
	if step <= 0 {
		return amount
	}
	return (amount + step - 1) / step * step
}
