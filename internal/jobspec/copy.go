package jobspec

import (
	"reflect"

	nomad "github.com/hashicorp/nomad/api"
)

// copier copies a job's structs and the lists of them, leaving out nils. Maps
// and lists of plain values stay shared: nothing here writes to them.
type copier struct {
	// Each copy takes its original's place in places, if that is not nil.
	places places
	// inPlace copies nothing, and only takes out the nils.
	inPlace bool
}

func (c copier) job(job *nomad.Job) *nomad.Job {
	c.detach(reflect.ValueOf(&job).Elem())
	return job
}

// detach replaces what v refers to by a copy.
func (c copier) detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			c.detachPointer(v)
		}
	case reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			if f.holdsStructs || !c.inPlace {
				c.detach(v.Field(f.index))
			}
		}
	case reflect.Slice:
		if v.Len() > 0 && holdsStructs(v.Type()) {
			c.detachSlice(v)
		}
	case reflect.Map:
		if v.Len() > 0 && v.Type().Elem().Kind() == reflect.Pointer {
			c.detachMap(v)
		}
	}
}

func (c copier) detachPointer(v reflect.Value) {
	if !c.inPlace {
		fresh := reflect.New(v.Type().Elem())
		fresh.Elem().Set(v.Elem())
		if c.places != nil && c.places[v.Interface()] != nil {
			c.places[fresh.Interface()] = c.places[v.Interface()]
		}
		v.Set(fresh)
	}
	c.detach(v.Elem())
}

func (c copier) detachSlice(v reflect.Value) {
	fresh, kept := v, 0
	if !c.inPlace {
		fresh = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
	}
	for i := range v.Len() {
		if item := v.Index(i); item.Kind() != reflect.Pointer || !item.IsNil() {
			fresh.Index(kept).Set(item)
			c.detach(fresh.Index(kept))
			kept++
		}
	}
	v.Set(fresh)
	v.SetLen(kept)
}

func (c copier) detachMap(v reflect.Value) {
	fresh := reflect.MakeMap(v.Type())
	for key, item := range v.Seq2() {
		if slot := reflect.New(item.Type()).Elem(); !item.IsNil() {
			slot.Set(item)
			c.detach(slot)
			fresh.SetMapIndex(key, slot)
		}
	}
	v.Set(fresh)
}

func holdsStructs(t reflect.Type) bool {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return indirect(t).Kind() == reflect.Struct
}
