package jobspec

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/usher/usher/internal/lib/hcltext"
)

// readLocals evaluates each local after those that it names, and puts them in scope as local.
func (d *decoder) readLocals(body *hclsyntax.Body) {
	declared := map[string]*hclsyntax.Attribute{}
	var names []string
	for _, block := range body.Blocks {
		if block.Type != "locals" {
			continue
		}
		for _, inner := range block.Body.Blocks {
			d.failf(inner.TypeRange, "locals holds no blocks: write %s = { ... }", inner.Type)
		}
		for _, attribute := range hcltext.Attributes(block.Body) {
			if first := declared[attribute.Name]; first != nil {
				d.failf(attribute.NameRange, "local %q is set on line %d already", attribute.Name, first.NameRange.Start.Line)
			}
			declared[attribute.Name], names = attribute, append(names, attribute.Name)
		}
	}
	d.declared["local"] = names

	values, begun := map[string]cty.Value{}, map[string]bool{}
	var settle func(name string) cty.Value
	settle = func(name string) cty.Value {
		attribute := declared[name]
		if v, done := values[name]; done {
			return v
		}
		if begun[name] {
			d.failf(attribute.NameRange, "local %q depends on itself", name)
			return cty.DynamicVal
		}
		begun[name] = true
		needed := map[string]cty.Value{}
		for _, other := range localsNamed(attribute.Expr) {
			if declared[other] != nil {
				needed[other] = settle(other)
			}
		}
		scope := d.root.NewChild()
		scope.Variables = map[string]cty.Value{"local": cty.ObjectVal(needed)}
		values[name], _ = d.eval(attribute.Expr, scope)
		return values[name]
	}
	for _, name := range names {
		settle(name)
	}
	d.root.Variables["local"] = cty.ObjectVal(values)
}

func localsNamed(expr hclsyntax.Expression) (names []string) {
	for _, traversal := range expr.Variables() {
		if traversal.RootName() != "local" || len(traversal) < 2 {
			continue
		}
		switch step := traversal[1].(type) {
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				names = append(names, step.Key.AsString())
			}
		}
	}
	return names
}
