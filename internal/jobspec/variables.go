package jobspec

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/lib/strictjson"
)

type variable struct {
	declared hcl.Range
	kind     cty.Type
	// inferred says that kind is only the default's, which a list of another length need not fit.
	inferred    bool
	defaults    *typeexpr.Defaults
	value       *cty.Value
	validations []*hclsyntax.Block
}

type variables map[string]*variable

// readVariables settles the value of each variable, and puts them in scope as var.
func (d *decoder) readVariables(body *hclsyntax.Body) {
	vars := variables{}
	for _, block := range body.Blocks {
		switch {
		case block.Type == "variables" && d.hasLabels(instance{Block: block, labels: block.Labels}, 0):
			for _, attribute := range hcltext.Attributes(block.Body) {
				d.setDefault(attribute.Name, d.declare(vars, attribute.Name, attribute.NameRange), attribute)
			}
		case block.Type == "variable" && d.hasLabels(instance{Block: block, labels: block.Labels}, 1):
			d.readVariable(block, d.declare(vars, block.Labels[0], block.TypeRange))
		}
	}
	d.declared["var"] = slices.Collect(maps.Keys(vars))
	faultsBefore := len(d.faults)
	d.readInputs(vars)
	inputsRead := len(d.faults) == faultsBefore // Otherwise a value may stand in what could not be read.
	values := map[string]cty.Value{}
	for name, v := range vars {
		if v.value == nil && inputsRead {
			d.faults.Addf(v.declared, "variable %q has no value: give it a default, or pass -var %[1]s=VALUE", name)
		}
		values[name] = *cmp.Or(v.value, &cty.DynamicVal)
	}
	d.root.Variables["var"] = cty.ObjectVal(values)
	for name, v := range vars {
		for _, rule := range v.validations {
			d.validateVariable(name, rule)
		}
	}
}

func (d *decoder) declare(vars variables, name string, where hcl.Range) *variable {
	if first := vars[name]; first != nil {
		d.faults.Addf(where, "variable %q is declared on line %d already", name, first.declared.Start.Line)
	}
	vars[name] = &variable{declared: where, kind: cty.DynamicPseudoType, inferred: true}
	return vars[name]
}

func (d *decoder) readVariable(block *hclsyntax.Block, v *variable) {
	d.allowOnly(block, []string{"type", "default", "description", "sensitive"}, "validation")
	v.validations = block.Body.Blocks
	if attribute := block.Body.Attributes["type"]; attribute != nil {
		kind, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(d.install(attribute.Expr))
		if !d.faults.AddDiagnostics(diagnostics) {
			v.kind, v.defaults, v.inferred = kind, defaults, false
		}
	}
	if attribute := block.Body.Attributes["default"]; attribute != nil {
		d.setDefault(block.Labels[0], v, attribute)
	}
}

func (d *decoder) setDefault(name string, v *variable, attribute *hclsyntax.Attribute) {
	given, _ := d.eval(attribute.Expr, d.root)
	if v.inferred {
		v.kind = given.Type()
	}
	d.assign(name, v, given, attribute.NameRange)
}

func (d *decoder) assign(name string, v *variable, given cty.Value, where hcl.Range) {
	if v.defaults != nil && !given.IsNull() {
		given = v.defaults.Apply(given)
	}
	converted, err := convert.Convert(given, v.kind)
	if err != nil && v.inferred && !v.kind.IsPrimitiveType() {
		converted = given
	} else if err != nil {
		d.faults.Addf(where, "variable %q must be of type %s: %v", name, typeexpr.TypeString(v.kind), err)
		converted = cty.DynamicVal
	}
	d.at = where
	d.charge(converted, 0)
	v.value = &converted
}

// find returns a variable that the user gave a value for, or nil.
func (d *decoder) find(vars variables, name string, where hcl.Range) *variable {
	if vars[name] == nil {
		d.spend(float64(len(vars) * stepWork))
		d.failf(where, "the jobspec declares no variable %q%s", name, hcltext.Suggest(name, d.declared["var"]))
	}
	return vars[name]
}

func (d *decoder) readInputs(vars variables) {
	for _, entry := range d.options.Environ {
		key, text, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(key, "NOMAD_VAR_"); ok && vars[name] != nil {
			d.assignText(name, vars[name], text, hcl.Range{Filename: key})
		}
	}
	for _, path := range d.options.VarFiles {
		if !d.options.AllowFiles {
			d.faults.Addf(hcl.Range{Filename: path}, "a server reads no variable files: send their text")
		} else if data, err := hcltext.ReadFile(path); err != nil {
			d.faults.Addf(hcl.Range{}, "cannot read the variable file: %v", err)
		} else {
			d.readVariableFile(vars, path, data)
		}
	}
	d.readVariableFile(vars, "variables", []byte(d.options.Variables))
	for name, text := range d.options.Vars {
		where := hcl.Range{Filename: "-var " + name}
		if v := d.find(vars, name, where); v != nil {
			d.assignText(name, v, text, where)
		}
	}
}

// assignText takes a value from a flag or the environment, where only lists and maps are written as HCL.
func (d *decoder) assignText(name string, v *variable, text string, where hcl.Range) {
	given := cty.StringVal(text)
	if !v.kind.IsPrimitiveType() && v.kind != cty.DynamicPseudoType {
		given = cty.DynamicVal
		if expr := hcltext.ParseExpression(where.Filename, []byte(text), &d.faults); expr != nil {
			given = d.constant(d.install(expr))
		}
	}
	d.assign(name, v, given, where)
}

func (d *decoder) constant(expr hcl.Expression) cty.Value {
	v, diagnostics := expr.Value(nil)
	if d.faults.AddDiagnostics(diagnostics) {
		return cty.DynamicVal
	}
	return v
}

func (d *decoder) readVariableFile(vars variables, path string, data []byte) {
	text, err := hcltext.Clean(data)
	if err != nil {
		d.faults.Addf(hcl.Range{Filename: path}, "%v", err)
		return
	}
	var body hcl.Body
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		// Unlike HCL's reader of JSON, this one bounds the nesting.
		if err := strictjson.CheckFile(text); err != nil {
			d.faults = append(d.faults, jsonFault(path, err))
			return
		}
		file, diagnostics := hcljson.Parse(text, path)
		d.faults.AddDiagnostics(diagnostics)
		body = file.Body
	} else if parsed := hcltext.Parse(path, text, &d.faults); parsed != nil {
		for _, attribute := range parsed.Attributes {
			attribute.Expr = d.install(attribute.Expr)
		}
		body = parsed
	} else {
		return
	}
	attributes, diagnostics := body.JustAttributes()
	d.faults.AddDiagnostics(diagnostics)
	for name, attribute := range attributes {
		if v := d.find(vars, name, attribute.NameRange); v != nil {
			d.assign(name, v, d.constant(attribute.Expr), attribute.NameRange)
		}
	}
}

func (d *decoder) validateVariable(name string, rule *hclsyntax.Block) {
	d.allowOnly(rule, []string{"condition", "error_message"})
	condition, message := rule.Body.Attributes["condition"], rule.Body.Attributes["error_message"]
	if condition == nil || message == nil {
		d.faults.Addf(rule.TypeRange, "a validation block needs a condition and an error_message")
		return
	}
	holds, text := true, ""
	if d.read(condition, d.root, &holds); !holds && d.read(message, d.root, &text) {
		d.faults.Addf(condition.NameRange, "variable %q is not valid: %s", name, text)
	}
}
