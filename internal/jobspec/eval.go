package jobspec

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/usher/usher/internal/lib/hcltext"
)

func visit(root hclsyntax.Node, see func(hclsyntax.Node)) {
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		see(node)
		return nil
	})
}

// eval evaluates an expression of the jobspec. If that fails, it has recorded why.
func (d *decoder) eval(expr hclsyntax.Expression, scope *hcl.EvalContext) (cty.Value, bool) {
	ready := d.prepared[expr]
	if ready == nil {
		d.deferUnknownNames(expr, scope)
		ready = d.install(expr)
		d.prepared[expr] = ready
	}
	v, diagnostics := ready.Value(scope)
	for _, diagnostic := range diagnostics {
		d.explainReference(diagnostic)
	}
	if d.faults.AddDiagnostics(diagnostics) {
		return cty.DynamicVal, false
	}
	// An unknown stands for a variable or local whose fault is recorded already.
	if !v.IsWhollyKnown() && len(d.faults) == 0 {
		d.faults.Addf(expr.Range(), "this expression has no value")
	}
	return v, v.IsWhollyKnown()
}

// explainReference rewords HCL's complaint about a var.NAME or local.NAME that does not exist.
func (d *decoder) explainReference(diagnostic *hcl.Diagnostic) {
	if diagnostic.Summary != "Unsupported attribute" || diagnostic.Subject == nil {
		return
	}
	name := string(bytes.TrimPrefix(diagnostic.Subject.SliceBytes(d.text), []byte(".")))
	for root, known := range d.declared {
		if bytes.HasSuffix(d.text[:diagnostic.Subject.Start.Byte], []byte(root)) && !slices.Contains(known, name) {
			d.spend(float64(len(known) * stepWork))
			diagnostic.Summary, diagnostic.Detail = fmt.Sprintf("%s.%s is not declared%s", root, name, hcltext.Suggest(name, known)), ""
		}
	}
}

// deferUnknownNames makes each name that is not in scope stand for its own text,
// "${name}", which is filled in when the task starts.
func (d *decoder) deferUnknownNames(expr hclsyntax.Expression, scope *hcl.EvalContext) {
	unknown := map[int]bool{}
	for _, traversal := range expr.Variables() {
		unknown[traversal.SourceRange().Start.Byte] = !inScope(traversal.RootName(), scope)
	}
	visit(expr, func(node hclsyntax.Node) {
		switch e := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			if e.Name == "convert" && len(e.Args) == 2 { // Its second argument names a type.
				for _, traversal := range e.Args[1].Variables() {
					delete(unknown, traversal.SourceRange().Start.Byte)
				}
			}
		case *hclsyntax.ScopeTraversalExpr:
			if unknown[e.SrcRange.Start.Byte] {
				text := d.interpolation(e.SrcRange)
				d.root.Variables[text] = cty.StringVal(text)
				e.Traversal = hcl.Traversal{hcl.TraverseRoot{Name: text, SrcRange: e.SrcRange}}
			}
		}
	})
}

// interpolation returns the "${...}" around a name as it was written, or makes one.
func (d *decoder) interpolation(name hcl.Range) string {
	before, after := bytes.TrimRight(d.text[:name.Start.Byte], " "), bytes.TrimLeft(d.text[name.End.Byte:], " ")
	if bytes.HasSuffix(before, []byte("${")) && bytes.HasPrefix(after, []byte("}")) {
		return string(d.text[len(before)-len("${") : len(d.text)-len(after)+len("}")])
	}
	return "${" + string(name.SliceBytes(d.text)) + "}"
}

func inScope(name string, scope *hcl.EvalContext) bool {
	for ; scope != nil; scope = scope.Parent() {
		if _, ok := scope.Variables[name]; ok {
			return true
		}
	}
	return false
}
