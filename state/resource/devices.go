package resource

import (
	"strconv"
	"strings"
)

// The names that usher itself gives a meaning. A device counts twice in a vector:
// under its type, such as GPU, and under its model, such as "nvidia/gpu/A100".
const (
	GPU = "gpu"
	// Cores stands in a request alone. On a node they become so many MHz.
	Cores = "cores"
	// Memory is how a quota names a vector's memory.
	Memory = "memory"
)

// UsualCoreMHz is a core of a node that does not tell its speed.
const UsualCoreMHz = 1000

// IsModel reports whether a name is "VENDOR/TYPE" or "VENDOR/TYPE/MODEL".
func IsModel(name string) bool { return strings.Contains(name, "/") }

// SplitDevice takes apart "TYPE", "VENDOR/TYPE" or "VENDOR/TYPE/MODEL".
func SplitDevice(name string) (vendor, kind, model string) {
	vendor, rest, found := strings.Cut(name, "/")
	if !found {
		return "", name, ""
	}
	kind, model, _ = strings.Cut(rest, "/")
	return vendor, kind, model
}

// TypeOf returns the TYPE in a device's name.
func TypeOf(name string) string {
	_, kind, _ := SplitDevice(name)
	return kind
}

// WithDevices returns v with so many more devices of one model.
func (v Vector) WithDevices(model string, count int64) Vector {
	return v.With(TypeOf(model), count).With(model, count)
}

var multiples = map[string]float64{
	"": 1, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
}

// ParseQuantity reads a device's attribute such as "16 GiB", in one of the base units B, B/s, Hz and W.
func ParseQuantity(text string) (amount float64, unit string, ok bool) {
	suffix := strings.TrimLeft(text, "0123456789. ")
	amount, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, suffix)), 64)
	for _, unit := range []string{"B", "B/s", "Hz", "W"} {
		if prefix, found := strings.CutSuffix(suffix, unit); found && err == nil && multiples[prefix] != 0 {
			return amount * multiples[prefix], unit, true
		}
	}
	return 0, "", false
}
