// Package resource has the one type for requests, capacity and holdings, and the one function that prices it.
package resource

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// Vector is an amount of each resource. It is a value, which == compares.
// CPU and memory stand apart, so that a vector of only those two costs no more than a pair.
type Vector struct {
	// CPU is in MHz and Memory in MB.
	CPU, Memory int64
	named       named
}

// Nothing is less than any request, even an empty one.
var Nothing = Vector{CPU: -1, Memory: -1}

// maxPrice is where a price saturates, far above that of any cluster.
const maxPrice = 1 << 60

// Price is the size of a vector, by which jobs are compared and tenants charged.
// CPU and memory cost 1 each, and the others what prices has under their names.
func (v Vector) Price(prices Vector) int64 {
	price := v.CPU + v.Memory
	for name, amount := range v.Named() {
		if each := prices.Amount(name); each > 0 {
			price = min(price+min(amount, maxPrice/each)*each, maxPrice)
		}
	}
	return price
}

// Compute returns the CPU and memory alone.
func (v Vector) Compute() Vector { return Vector{CPU: v.CPU, Memory: v.Memory} }

// Others returns all but the CPU and memory.
func (v Vector) Others() Vector { return Vector{named: v.named} }

// IsZero reports whether there is none of any resource.
func (v Vector) IsZero() bool { return v == Vector{} }

// Plus adds.
func (v Vector) Plus(w Vector) Vector {
	return Vector{v.CPU + w.CPU, v.Memory + w.Memory, v.named.plus(w.named)}
}

// Minus subtracts. What is left may be negative.
func (v Vector) Minus(w Vector) Vector {
	return Vector{v.CPU - w.CPU, v.Memory - w.Memory, v.named.minus(w.named)}
}

// Min takes the less of each resource.
func (v Vector) Min(w Vector) Vector {
	return Vector{min(v.CPU, w.CPU), min(v.Memory, w.Memory), v.named.bound(w.named, least)}
}

// Max takes the more of each resource.
func (v Vector) Max(w Vector) Vector {
	return Vector{max(v.CPU, w.CPU), max(v.Memory, w.Memory), v.named.bound(w.named, most)}
}

func add(a, b int64) int64      { return a + b }
func subtract(a, b int64) int64 { return a - b }
func least(a, b int64) int64    { return min(a, b) }
func most(a, b int64) int64     { return max(a, b) }

// Zip combines two vectors resource by resource. combine(0, 0) must be 0.
func (v Vector) Zip(w Vector, combine func(a, b int64) int64) Vector {
	return Vector{combine(v.CPU, w.CPU), combine(v.Memory, w.Memory), v.named.merge(w.named, combine)}
}

// Times multiplies.
func (v Vector) Times(n int64) Vector {
	if n == 1 {
		return v
	}
	return v.Zip(Vector{}, func(a, _ int64) int64 { return a * n })
}

// Or takes w's amount of each resource of which v has none.
func (v Vector) Or(w Vector) Vector { return v.Zip(w, func(a, b int64) int64 { return cmp.Or(a, b) }) }

// RoundUp raises each amount to a multiple of its step, if that is above 0.
func (v Vector) RoundUp(steps Vector) Vector {
	return v.Zip(steps, func(amount, step int64) int64 {
		if step <= 0 {
			return amount
		}
		return (amount + step - 1) / step * step
	})
}

// Holds reports whether v is room enough for a request.
func (v Vector) Holds(request Vector) bool {
	return v.CPU >= request.CPU && v.Memory >= request.Memory && (request.named == "" || v.named.holds(request.named))
}

// Lacks returns what must be added to v for it to hold a request.
func (v Vector) Lacks(request Vector) Vector {
	lack := request.Minus(v).Max(Vector{})
	lack.named = lack.named.merge(request.named, func(lacking, asked int64) int64 { return lacking * min(asked, 1) })
	return lack
}

// Distance is the largest share of a request, in any one resource, that v lacks.
func (v Vector) Distance(request Vector) (distance float64) {
	v.Lacks(request).Zip(request, func(lacking, asked int64) int64 {
		distance = math.Max(distance, float64(lacking)/float64(max(1, asked)))
		return 0
	})
	return distance
}

// String leaves out the resources of which there is none, and a model of device beside its type.
func (v Vector) String() string {
	var parts []string
	if v.CPU != 0 || v.IsZero() {
		parts = append(parts, fmt.Sprintf("%d MHz", v.CPU))
	}
	if v.Memory != 0 {
		parts = append(parts, fmt.Sprintf("%d MB", v.Memory))
	}
	for name, amount := range v.Named() {
		if !IsModel(name) || v.Amount(TypeOf(name)) == 0 {
			parts = append(parts, fmt.Sprintf("%d %s", amount, name))
		}
	}
	return strings.Join(parts, " and ")
}
