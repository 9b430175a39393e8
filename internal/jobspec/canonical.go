package jobspec

import (
	"cmp"
	"reflect"

	nomad "github.com/hashicorp/nomad/api"
)

const (
	defaultQueue    = "default"
	defaultPriority = 50
)

// Canonicalize fills in a job's defaults as Nomad does, except that a job with
// no datacenters may run in all.
func Canonicalize(job *nomad.Job) {
	*job = *clone(job, nil)
	fillDefaults(job)
}

// fillDefaults needs a job with no nil in its lists, as clone leaves it.
func fillDefaults(job *nomad.Job) {
	for _, text := range []**string{&job.Name, &job.Namespace, &job.Region, &job.Type} {
		if value(*text) == "" {
			*text = nil
		}
	}
	// Nomad's servers answer with an empty update block for a batch job.
	if job.Update != nil && job.Update.Empty() {
		job.Update = nil
	}
	job.Canonicalize()
	*job.Priority = cmp.Or(*job.Priority, defaultPriority)
	*job.NodePool = cmp.Or(*job.NodePool, defaultQueue)
	if len(job.Datacenters) == 0 {
		job.Datacenters = []string{"*"}
	}
	if job.ParameterizedJob != nil {
		job.ParameterizedJob.Payload = cmp.Or(job.ParameterizedJob.Payload, "optional")
	}
	job.Reschedule = nil // Each group has taken it in.
}

// forgetServerFields clears what a server adds to a job, so that one read back equals the one sent.
func forgetServerFields(job *nomad.Job) {
	job.Stop, job.ParentID, job.Dispatched, job.DispatchIdempotencyToken, job.Payload = nil, nil, false, nil, nil
	job.NomadTokenID, job.Status, job.StatusDescription, job.Stable = nil, nil, nil, nil
	job.Version, job.VersionTag, job.SubmitTime = nil, nil, nil
	job.CreateIndex, job.ModifyIndex, job.JobModifyIndex = nil, nil, nil
}

// clone copies a job's structs and the lists of them, leaving out nils. Maps
// and lists of plain values stay shared: nothing here writes to them. Each copy
// takes its original's place in known, if that is not nil.
func clone(job *nomad.Job, known places) *nomad.Job {
	copier{known}.detach(reflect.ValueOf(&job).Elem())
	return job
}

type copier struct{ places places }

// detach replaces what v refers to by a copy.
func (c copier) detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		fresh := reflect.New(v.Type().Elem())
		fresh.Elem().Set(v.Elem())
		if c.places != nil && c.places[v.Interface()] != nil {
			c.places[fresh.Interface()] = c.places[v.Interface()]
		}
		v.Set(fresh)
		c.detach(fresh.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				c.detach(field)
			}
		}
	case reflect.Slice:
		if v.Len() == 0 || indirect(v.Type().Elem()).Kind() != reflect.Struct {
			return
		}
		fresh, kept := reflect.MakeSlice(v.Type(), v.Len(), v.Len()), 0
		for i := range v.Len() {
			if item := v.Index(i); item.Kind() != reflect.Pointer || !item.IsNil() {
				fresh.Index(kept).Set(item)
				c.detach(fresh.Index(kept))
				kept++
			}
		}
		v.Set(fresh)
		v.SetLen(kept)
	case reflect.Map:
		if v.Len() == 0 || v.Type().Elem().Kind() != reflect.Pointer {
			return
		}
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
}
