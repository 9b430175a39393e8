package jobspec

import (
	"cmp"
	"reflect"
	"strings"
	"sync"
)

// field is what the tags of nomad/api say about a field of one of its structs.
type field struct {
	index        int
	kind         reflect.Type
	jsonName     string // Empty if JSON leaves it out.
	hclName      string // Empty if a jobspec cannot set it by name.
	isBlock      bool
	isLabel      bool
	holdsStructs bool
}

var fieldCache sync.Map

func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for f := range t.Fields() {
		if !f.IsExported() {
			continue
		}
		hclName, role, _ := strings.Cut(f.Tag.Get("hcl"), ",")
		if role == "label" {
			hclName = ""
		}
		jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if jsonName = cmp.Or(jsonName, f.Name); jsonName == "-" {
			jsonName = ""
		}
		fields = append(fields, field{f.Index[0], f.Type, jsonName, hclName, role == "block", role == "label", holdsStructs(f.Type)})
	}
	fieldCache.Store(t, fields)
	return fields
}

// value returns what p points to, or the zero value.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
