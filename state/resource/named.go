package resource

import (
	"encoding/binary"
	"iter"
)

// named holds the other resources, sorted by name: two bytes of each name's length, the name, and eight bytes of
// its amount, which is never 0. A string, unlike a slice or a map, keeps a Vector a value.
type named string

// With returns v with so much more of a named resource, such as "gpu".
func (v Vector) With(name string, amount int64) Vector {
	entry := appendEntry(make([]byte, 0, 64), name, amount)
	for known := range v.Named() {
		if known >= name {
			return v.Plus(Vector{named: named(entry)})
		}
	}
	v.named += named(entry)
	return v
}

// Amount returns how much there is of a named resource.
func (v Vector) Amount(wanted string) int64 {
	for name, amount := range v.Named() {
		if name == wanted {
			return amount
		}
	}
	return 0
}

// Named yields the resources other than CPU and memory, by name.
func (v Vector) Named() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for name, amount, rest := v.named.first(); name != "" && yield(name, amount); {
			name, amount, rest = rest.first()
		}
	}
}

// AppendKey appends bytes that tell v from any other vector.
func (v Vector) AppendKey(key []byte) []byte {
	key = binary.AppendVarint(binary.AppendVarint(key, v.CPU), v.Memory)
	return append(binary.AppendUvarint(key, uint64(len(v.named))), v.named...)
}

func appendEntry(to []byte, name string, amount int64) []byte {
	if amount == 0 {
		return to
	}
	return binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint16(to, uint16(len(name))), name...), uint64(amount))
}

// first returns an empty name at the end.
func (n named) first() (name string, amount int64, rest named) {
	if n == "" {
		return "", 0, ""
	}
	end := 2 + int(n[0])<<8 + int(n[1])
	return string(n[2:end]), int64(binary.BigEndian.Uint64([]byte(n[end : end+8]))), n[end+8:]
}

func (n named) plus(other named) named {
	if n == "" || other == "" {
		return n + other
	}
	return n.mergeEntries(other, add)
}

func (n named) minus(other named) named {
	switch other {
	case "":
		return n
	case n:
		return ""
	}
	return n.mergeEntries(other, subtract)
}

// bound is merge for a combination that makes of two equal amounts the same.
func (n named) bound(other named, combine func(a, b int64) int64) named {
	if n == other {
		return n
	}
	return n.mergeEntries(other, combine)
}

func (n named) merge(other named, combine func(a, b int64) int64) named {
	if len(n)+len(other) == 0 {
		return ""
	}
	return n.mergeEntries(other, combine)
}

func (n named) mergeEntries(other named, combine func(a, b int64) int64) named {
	merged, left, right := make([]byte, 0, 256), n, other
	for n != "" || other != "" {
		name, a, rest := n.first()
		otherName, b, otherRest := other.first()
		switch {
		case name == otherName:
			n, other = rest, otherRest
		case otherName == "" || name != "" && name < otherName:
			n, b = rest, 0
		default:
			name, other, a = otherName, otherRest, 0
		}
		merged = appendEntry(merged, name, combine(a, b))
	}
	switch string(merged) { // Comparing allocates nothing, and a bound is mostly one of its operands.
	case string(left):
		return left
	case string(right):
		return right
	}
	return named(merged)
}

func (n named) holds(request named) bool {
	name, amount, rest := n.first()
	for wanted, asked := range (Vector{named: request}).Named() {
		for name != "" && name < wanted {
			name, amount, rest = rest.first()
		}
		if name != wanted || amount < asked {
			return false
		}
	}
	return true
}
