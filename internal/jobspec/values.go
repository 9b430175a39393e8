package jobspec

import (
	"errors"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/lib/strictjson"
)

// read evaluates an attribute into what target points to, and reports whether that worked.
func (d *decoder) read(attribute *hclsyntax.Attribute, scope *hcl.EvalContext, target any) bool {
	v, ok := d.eval(attribute.Expr, scope)
	if !ok {
		d.spoil()
		return false
	}
	if err := assign(reflect.ValueOf(target).Elem(), v); err != nil {
		d.failf(attribute.NameRange, "%s: %v", attribute.Name, err)
		return false
	}
	return true
}

// assign converts v to the type of target. A null leaves target as it is.
func assign(target reflect.Value, v cty.Value) error {
	t := target.Type()
	switch {
	case v.IsNull():
		return nil
	case t.Kind() == reflect.Pointer:
		item := reflect.New(t.Elem())
		if err := assign(item.Elem(), v); err != nil {
			return err
		}
		target.Set(item)
		return nil
	case t.Kind() == reflect.Interface:
		target.Set(reflect.ValueOf(plain(v)))
		return nil
	case t == reflect.TypeFor[time.Duration]() && v.Type() == cty.String:
		duration, err := hcltext.ParseDuration(v.AsString())
		target.SetInt(int64(duration))
		return err
	}
	kind, err := gocty.ImpliedType(target.Interface())
	if err == nil {
		v, err = convert.Convert(v, kind)
	}
	if err != nil || v.Type() == cty.Number && !v.AsBigFloat().IsInt() || gocty.FromCtyValue(v, target.Addr().Interface()) != nil {
		if t == reflect.TypeFor[time.Duration]() {
			return errors.New(`must be a duration in quotes, such as "90s"`)
		}
		return errors.New("must be " + strictjson.Describe(t))
	}
	return nil
}

// plain turns a value into what JSON would decode it to.
func plain(v cty.Value) any {
	switch t := v.Type(); {
	case v.IsNull():
		return nil
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		if n, accuracy := v.AsBigFloat().Int64(); accuracy == big.Exact {
			return n
		}
		n, _ := v.AsBigFloat().Float64()
		return n
	case isMap(v):
		items := map[string]any{}
		for key, item := range v.Elements() {
			items[key.AsString()] = plain(item)
		}
		return items
	}
	items := []any{}
	for _, item := range v.Elements() {
		items = append(items, plain(item))
	}
	return items
}

func isMap(v cty.Value) bool { return v.Type().IsObjectType() || v.Type().IsMapType() }

// asSetting makes a list of a lone map, since drivers take a map as they take a block.
func asSetting(v cty.Value) cty.Value {
	if isMap(v) && !v.IsNull() {
		return cty.TupleVal([]cty.Value{v})
	}
	return v
}

// isFreeForm reports whether t is a map whose keys the user chooses, such as meta, env or config.
func isFreeForm(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Elem().Kind() != reflect.Pointer
}

func ensureMap(target reflect.Value) reflect.Value {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	return target
}

// mapAttribute reads the form meta = { a = "b" }.
func (d *decoder) mapAttribute(attribute *hclsyntax.Attribute, scope *hcl.EvalContext, target reflect.Value) {
	switch v, ok := d.eval(attribute.Expr, scope); {
	case !ok:
		d.spoil()
	case v.IsNull():
	case !isMap(v):
		d.failf(attribute.NameRange, `%s must be a map, such as { a = "b" }`, attribute.Name)
	default:
		ensureMap(target)
		for key, item := range v.Elements() {
			d.setEntry(attribute.Name, target, key.AsString(), item, attribute.NameRange)
		}
	}
}

// mapBlock reads the form meta { a = "b" }.
func (d *decoder) mapBlock(block instance, target reflect.Value) {
	d.hasLabels(block, 0)
	ensureMap(target)
	for _, attribute := range hcltext.Attributes(block.Body) {
		if v, ok := d.eval(attribute.Expr, block.scope); ok {
			d.setEntry(block.Type, target, attribute.Name, v, attribute.NameRange)
		} else {
			d.current.spoilt, d.current.fields[block.Type+"."+attribute.Name] = true, attribute.NameRange
		}
	}
	if config, isConfig := target.Interface().(map[string]any); isConfig {
		d.addBlocks(config, block)
		return
	}
	for _, inner := range d.blocks(block) {
		d.failf(inner.TypeRange, "%s holds only attributes, not a block such as %q", block.Type, inner.Type)
	}
}

func (d *decoder) setEntry(name string, target reflect.Value, key string, v cty.Value, where hcl.Range) {
	d.current.fields[name+"."+key] = where
	if v.IsNull() {
		return
	}
	if target.MapIndex(reflect.ValueOf(key)).IsValid() {
		d.failf(where, "%s sets %q twice", name, key)
	}
	item := reflect.New(target.Type().Elem()).Elem()
	if item.Kind() == reflect.Interface {
		v = asSetting(v)
	}
	if err := assign(item, v); err != nil {
		d.failf(where, "%s: %q %v", name, key, err)
	}
	target.SetMapIndex(reflect.ValueOf(key), item)
}

// addBlocks adds the blocks within a driver's config as lists of maps, one level deeper for each label.
func (d *decoder) addBlocks(config map[string]any, parent instance) {
	lists := map[string]any{}
	for _, block := range d.blocks(parent) {
		item := map[string]any{}
		for name, attribute := range block.Body.Attributes {
			if v, ok := d.eval(attribute.Expr, block.scope); ok {
				item[name] = plain(asSetting(v))
			}
		}
		d.addBlocks(item, block)
		for _, label := range slices.Backward(block.labels) {
			item = map[string]any{label: []any{item}}
		}
		if _, set := config[block.Type]; set {
			d.failf(block.TypeRange, "%s sets %q twice", parent.Type, block.Type)
		}
		list, _ := lists[block.Type].([]any)
		lists[block.Type] = append(list, item)
	}
	maps.Copy(config, lists)
}
