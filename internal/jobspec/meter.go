package jobspec

import (
	"fmt"
	"math"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/usher/usher/internal/lib/hcltext"
)

const (
	// maxWork bounds the bytes of all the values that evaluation handles, with
	// valueWork added for each value and stepWork for each expression evaluated.
	maxWork   = 32 << 20
	valueWork = 32
	stepWork  = 128
	// cty takes quadratic time to convert a tuple or object.
	maxItems    = 5000
	maxExponent = 1024
)

// overrun is the panic that abandons a jobspec once it is past a limit. HCL's
// loops carry on after an error, so that returning one would not end them.
type overrun hcltext.Fault

// meter bounds what evaluating a jobspec may cost.
type meter struct {
	work    int
	at      hcl.Range
	stopped *overrun
}

func (m *meter) stop(format string, args ...any) {
	if m.stopped == nil {
		m.stopped = &overrun{File: m.at.Filename, Line: m.at.Start.Line, Message: fmt.Sprintf(format, args...)}
	}
	panic(m.stopped)
}

func (m *meter) spend(work float64) {
	if m.work += int(min(max(work, 0), maxWork+1)); m.work > maxWork || m.stopped != nil {
		m.stop("the jobspec's loops, functions and values expand past the limit of %d MiB: use count or a parameterized job for many similar tasks", maxWork>>20)
	}
}

func (m *meter) charge(v cty.Value, depth int) {
	m.spend(valueWork)
	switch {
	case depth > hcltext.MaxDepth:
		m.stop("a value nests more than %d deep", hcltext.MaxDepth)
	case v.IsNull() || !v.IsKnown():
	case v.Type() == cty.String:
		m.spend(float64(len(v.AsString())))
	case v.Type() == cty.Number:
		n := v.AsBigFloat()
		exponent := math.Abs(float64(n.MantExp(nil)))
		if exponent > maxExponent {
			m.stop("a number is too large or too small")
		}
		if !n.IsInt() || exponent > 64 {
			m.spend(2000 + 20*exponent) // Such a number is slow to print.
		}
	case v.CanIterateElements():
		if v.LengthInt() > maxItems {
			m.stop("a list or map has more than %d items", maxItems)
		}
		if !v.Type().IsCollectionType() {
			m.spend(float64(v.LengthInt() * v.LengthInt() / 4))
		}
		for key, item := range v.Elements() {
			if key.Type() == cty.String && key.IsKnown() && !key.IsNull() {
				m.spend(float64(len(key.AsString())))
			}
			m.charge(item, depth+1)
		}
	}
}

var vastNumber = regexp.MustCompile(`^[-+]?[0-9.]*[eEpP][-+]?[0-9]{4,}$`)

// checkNumeral refuses text that would turn into a number too vast to compute with.
func (m *meter) checkNumeral(v cty.Value) {
	if v.Type() == cty.String && v.IsKnown() && !v.IsNull() && vastNumber.MatchString(v.AsString()) {
		m.stop("a number is too large or too small")
	}
}

// metered is an expression that pays for its value.
type metered struct {
	hclsyntax.Expression
	meter   *meter
	numeric bool
}

func (e *metered) UnwrapExpression() hcl.Expression { return e.Expression }

func (e *metered) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	v, diagnostics := e.Expression.Value(scope)
	e.meter.at = e.Range()
	e.meter.spend(float64(stepWork + len(diagnostics)*1000))
	e.meter.charge(v, 0)
	if e.numeric {
		e.meter.checkNumeral(v)
	}
	return v, diagnostics
}

// install meters every place in expr where values are repeated or combined.
func (m *meter) install(expr hclsyntax.Expression) hclsyntax.Expression {
	var slots []*hclsyntax.Expression
	numeric := map[*hclsyntax.Expression]bool{}
	each := func(list []hclsyntax.Expression) {
		for i := range list {
			slots = append(slots, &list[i])
		}
	}
	visit(expr, func(node hclsyntax.Node) {
		switch e := node.(type) {
		case *hclsyntax.ForExpr:
			slots = append(slots, &e.CollExpr, &e.KeyExpr, &e.ValExpr, &e.CondExpr)
		case *hclsyntax.ConditionalExpr:
			slots = append(slots, &e.TrueResult, &e.FalseResult)
		case *hclsyntax.SplatExpr:
			slots = append(slots, &e.Source, &e.Each)
		case *hclsyntax.IndexExpr:
			slots = append(slots, &e.Key)
		case *hclsyntax.BinaryOpExpr:
			slots = append(slots, &e.LHS, &e.RHS)
			numeric[&e.LHS], numeric[&e.RHS] = e.Op.Type == cty.Number, e.Op.Type == cty.Number
		case *hclsyntax.TemplateExpr:
			each(e.Parts)
		case *hclsyntax.TupleConsExpr:
			each(e.Exprs)
		case *hclsyntax.FunctionCallExpr:
			each(e.Args)
		case *hclsyntax.ObjectConsExpr:
			for i := range e.Items {
				slots = append(slots, &e.Items[i].KeyExpr, &e.Items[i].ValueExpr)
			}
		}
	})
	for _, slot := range append(slots, &expr) {
		if *slot != nil {
			*slot = &metered{*slot, m, numeric[slot]}
		}
	}
	return expr
}
