package jobspec

import (
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/zclconf/go-cty/cty"

	"github.com/usher/usher/internal/lib/hcltext"
)

const maxFaults = 1000

// decoder fills the structs of nomad/api from HCL, going by their tags.
type decoder struct {
	meter
	options    Options
	text       []byte
	root       *hcl.EvalContext
	prepared   map[hclsyntax.Expression]hclsyntax.Expression
	declared   map[string][]string // The names under var and under local.
	blockCount int
	places     places
	current    *place
	faults     hcltext.Faults
}

func newDecoder(options Options) *decoder {
	d := &decoder{options: options, places: places{}, prepared: map[hclsyntax.Expression]hclsyntax.Expression{}, current: new(place)}
	d.declared = map[string][]string{}
	d.root = &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: d.functions(options)}
	return d
}

func (d *decoder) failf(where hcl.Range, format string, args ...any) {
	d.spoil()
	if d.faults.Addf(where, format, args...); len(d.faults) > maxFaults {
		d.at = where
		d.stop("there are too many faults to go on")
	}
}

// spoil notes that the block being read lacks something that its author wrote.
func (d *decoder) spoil() { d.current.spoilt = true }

// file returns as much of the job as it could read, or nil.
func (d *decoder) file(name string, text []byte) (job *nomad.Job) {
	defer func() {
		cause := recover()
		if d.stopped != nil {
			job, d.faults = nil, append(d.faults, hcltext.Fault(*d.stopped))
		} else if cause != nil {
			// cty answers some odd values, such as infinities, with a panic.
			job = nil
			d.faults.Addf(d.at, "cannot evaluate this: %v", cause)
		}
	}()
	body := hcltext.Parse(name, text, &d.faults)
	if body == nil {
		return nil
	}
	d.text = text
	d.allowOnly(&hclsyntax.Block{Type: "a jobspec", Body: body}, nil, "job", "variable", "variables", "locals")
	d.readVariables(body)
	d.readLocals(body)
	for _, block := range body.Blocks {
		switch {
		case block.Type != "job":
		case job != nil:
			d.failf(block.TypeRange, "a jobspec holds one job: move this one to a file of its own")
		default:
			job = new(nomad.Job)
			d.structure(instance{block, block.Labels, d.root}, reflect.ValueOf(job).Elem())
		}
	}
	if job == nil && len(d.faults) == 0 {
		d.failf(hcl.Range{Filename: name}, `there is no job: add a block such as job "NAME" { ... }`)
	}
	return job
}

// structure reads a block into a struct.
func (d *decoder) structure(block instance, target reflect.Value) {
	owner, fields := target.Addr().Interface(), fieldsOf(target.Type())
	outer := d.current
	d.current = &place{header: block.TypeRange, fields: map[string]hcl.Range{}}
	d.places[owner] = d.current
	defer func() { d.current = outer }()

	if i := slices.IndexFunc(fields, func(f field) bool { return f.isLabel }); i >= 0 {
		if d.hasLabels(block, 1) {
			_ = assign(target.Field(fields[i].index), cty.StringVal(block.labels[0])) // Labels are strings.
		}
	} else {
		d.hasLabels(block, extraLabels(owner, block))
	}
	lookup := func(name string) (field, bool) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.hclName == name })
		return fields[max(i, 0)], i >= 0
	}
	if len(fields) == 0 {
		d.allowOnly(block.Block, nil)
		return
	}

	for _, attribute := range hcltext.Attributes(block.Body) {
		d.current.fields[attribute.Name] = attribute.NameRange
		switch f, known := lookup(attribute.Name); {
		case known && !f.isBlock:
			d.read(attribute, block.scope, target.Field(f.index).Addr().Interface())
		case known && isFreeForm(f.kind):
			d.mapAttribute(attribute, block.scope, target.Field(f.index))
		case known:
			d.failf(attribute.NameRange, "%s is a block: write it with braces and no equals sign", attribute.Name)
		case !slices.Contains(shorthands(owner), attribute.Name):
			d.failf(attribute.NameRange, "%s has no attribute %q%s", block.Type, attribute.Name, suggest(attribute.Name, owner, fields))
		}
	}
	var irregular []instance
	for _, inner := range d.blocks(block) {
		d.current.fields[inner.Type] = inner.TypeRange
		switch f, known := lookup(inner.Type); {
		case slices.Contains(irregularBlocks(owner), inner.Type):
			irregular = append(irregular, inner)
		case !known:
			d.failf(inner.TypeRange, "%s has no block %q%s", block.Type, inner.Type, suggest(inner.Type, owner, fields))
		case isFreeForm(f.kind):
			d.mapBlock(inner, target.Field(f.index))
		case !f.isBlock:
			d.failf(inner.TypeRange, "%s is not a block: write %[1]s = VALUE", inner.Type)
		default:
			d.nested(inner, target.Field(f.index))
		}
	}
	d.finish(owner, block, irregular)
}

// nested reads a block into a pointer to a struct, or adds it to a list or map of them.
func (d *decoder) nested(block instance, target reflect.Value) {
	switch t := target.Type(); t.Kind() {
	case reflect.Slice:
		target.Set(reflect.Append(target, reflect.Zero(t.Elem())))
		d.nested(block, target.Index(target.Len()-1))
	case reflect.Map:
		item := reflect.New(t.Elem()).Elem()
		if d.nested(block, item); len(block.labels) == 1 {
			key := reflect.ValueOf(block.labels[0])
			if ensureMap(target).MapIndex(key).IsValid() {
				d.failf(block.TypeRange, "there is a %s %q already", block.Type, block.labels[0])
			}
			target.SetMapIndex(key, item)
		}
	case reflect.Pointer:
		if !target.IsNil() {
			d.failf(block.TypeRange, "this %s block repeats the one on line %d: merge them", block.Type, d.places[target.Interface()].header.Start.Line)
			return
		}
		target.Set(reflect.New(t.Elem()))
		d.structure(block, target.Elem())
	default:
		d.structure(block, target)
	}
}

func suggest(name string, owner any, fields []field) string {
	names := slices.Concat(shorthands(owner), irregularBlocks(owner))
	for _, f := range fields {
		if f.hclName != "" {
			names = append(names, f.hclName)
		}
	}
	return hcltext.Suggest(name, names)
}
