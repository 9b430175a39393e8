package jobspec

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// prepaid charges for a call before making it.
func (m *meter) prepaid(f function.Function, estimate func([]cty.Value) float64) function.Function {
	return function.New(&function.Spec{
		Params:   f.Params(),
		VarParam: f.VarParam(),
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !cty.TupleVal(args).IsWhollyKnown() {
				return cty.DynamicVal, nil
			}
			m.spend(estimate(args))
			return f.Call(args)
		},
	})
}

// estimates bound the work of the functions that can cost far more than their arguments' size.
var estimates = map[string]func(args []cty.Value) float64{
	"bcrypt": func(a []cty.Value) float64 {
		cost := 10.0
		if len(a) > 1 {
			cost = max(cost, magnitude(a[1]))
		}
		return math.Pow(2, cost) * 2000
	},
	"distinct":   func(a []cty.Value) float64 { return magnitude(a[0]) * magnitude(a[0]) * 8 },
	"format":     formatWork,
	"formatlist": func(a []cty.Value) float64 { return formatWork(a) * longestList(a) },
	"indent": func(a []cty.Value) float64 {
		return magnitude(a[0]) * float64(1+strings.Count(a[1].AsString(), "\n"))
	},
	"join":       func(a []cty.Value) float64 { return magnitude(a[0]) * longestList(a) * float64(len(a)) },
	"jsondecode": nestingWork,
	"parseint":   func(a []cty.Value) float64 { return magnitude(a[0]) * magnitude(a[0]) },
	"regex_replace": func(a []cty.Value) float64 {
		return (magnitude(a[0]) + 1) * (magnitude(a[1]) + magnitude(a[2]))
	},
	"replace": func(a []cty.Value) float64 {
		return float64(strings.Count(a[0].AsString(), a[1].AsString())) * magnitude(a[2])
	},
	"setproduct": func(a []cty.Value) float64 {
		work := float64(valueWork * len(a))
		for _, set := range a {
			work *= magnitude(set)
		}
		return work
	},
	"split": func(a []cty.Value) float64 {
		return float64(strings.Count(a[1].AsString(), a[0].AsString())) * valueWork
	},
	"yamldecode": func(a []cty.Value) float64 {
		// Aliases multiply, at worst threefold for every three.
		aliases := len(yamlAlias.FindAllStringIndex(a[0].AsString(), 100))
		return nestingWork(a) + math.Pow(3, float64(aliases)/3)*magnitude(a[0])
	},
}

var (
	yamlAlias  = regexp.MustCompile(`[\s\[{,:]\*[\w-]`)
	formatVerb = regexp.MustCompile(`%[-+# ]*(\d*)\.?(\d*)(?:\[\d+\])?([a-zA-Z]?)`)
)

// magnitude is a number's value, or the length of text or of a collection.
func magnitude(v cty.Value) float64 {
	switch {
	case v.IsNull():
		return 0
	case v.Type() == cty.Number:
		n, _ := v.AsBigFloat().Float64()
		return n
	case v.Type() == cty.String:
		return float64(len(v.AsString()))
	case v.CanIterateElements():
		return float64(v.LengthInt())
	}
	return 1
}

func longestList(args []cty.Value) float64 {
	longest := 1.0
	for _, arg := range args {
		if arg.CanIterateElements() {
			longest = max(longest, magnitude(arg))
		}
	}
	return longest
}

// nestingWork allows for decoders that read the text again at each level of nesting.
func nestingWork(a []cty.Value) (work float64) {
	depth := 1
	for _, r := range a[0].AsString() {
		switch r {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 1)
		}
		work += float64(depth)
	}
	return work
}

func formatWork(args []cty.Value) float64 {
	var longest, work float64
	vast := false
	for _, arg := range args[1:] {
		for _, v := range cty.DeepValues(arg) {
			if v.Type() == cty.String && !v.IsNull() {
				longest, vast = max(longest, magnitude(v)), vast || vastNumber.MatchString(v.AsString())
			}
		}
	}
	for _, verb := range formatVerb.FindAllStringSubmatch(args[0].AsString(), -1) {
		if vast && strings.ContainsAny(verb[3], "bdoxXeEfgG") {
			return math.Inf(1)
		}
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		work += width + precision + longest
	}
	return work + magnitude(args[0])
}
