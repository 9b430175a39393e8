package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/lib/textfile"
)

// builder gathers a log.
type builder struct {
	Log
	tenants, owners, metas map[string]int32
}

func newBuilder() *builder {
	return &builder{Log: Log{LeftOut: map[string]int{}}, tenants: map[string]int32{}, owners: map[string]int32{}, metas: map[string]int32{}}
}

func (b *builder) warnf(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

// add copies what it keeps, since a piece of a line would hold the whole line in memory.
func (b *builder) add(job Job, tenant, owner string, meta []Pair) (err error) {
	if !textfile.IsText(job.ID) || slices.ContainsFunc(meta, func(p Pair) bool { return !textfile.IsText(p.Value) }) {
		return errNotText
	}
	if job.Tenant, err = intern("tenant", cmp.Or(tenant, unnamedTenant), &b.Tenants, b.tenants); err != nil {
		return err
	}
	if job.Owner, err = intern("user", owner, &b.Owners, b.owners); err != nil {
		return err
	}
	var known bool
	var key []byte
	for _, pair := range meta {
		key = append(append(append(append(key, pair.Key...), 0), pair.Value...), 0)
	}
	if job.Meta, known = b.metas[string(key)]; !known {
		kept := make([]Pair, len(meta))
		for i, pair := range meta {
			kept[i] = Pair{pair.Key, strings.Clone(pair.Value)}
		}
		job.Meta = int32(len(b.Metas))
		b.Metas, b.metas[string(key)] = append(b.Metas, kept), job.Meta
	}
	job.ID = strings.Clone(job.ID)
	b.Jobs = append(b.Jobs, job)
	return nil
}

// intern returns a name's place in a list, to which it adds it if need be.
func intern(kind, name string, list *[]string, places map[string]int32) (int32, error) {
	place, known := places[name]
	switch {
	case known:
		return place, nil
	case !textfile.IsText(name):
		return 0, errNotText
	case len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl):
		return 0, fmt.Errorf("the %s %.40q is over %d bytes long or holds a control character", kind, name, maxNameBytes)
	}
	name, place = strings.Clone(name), int32(len(*list))
	*list, places[name] = append(*list, name), place
	return place, nil
}

// drop leaves out the jobs for which unwanted holds. It sees them in order.
func (b *builder) drop(reason string, unwanted func(Job) bool) {
	before := len(b.Jobs)
	if b.Jobs = slices.DeleteFunc(b.Jobs, unwanted); len(b.Jobs) < before {
		b.LeftOut[reason] += before - len(b.Jobs)
	}
}

func (b *builder) finish() (*Log, error) {
	bySubmit := func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) }
	if !slices.IsSortedFunc(b.Jobs, bySubmit) {
		slices.SortStableFunc(b.Jobs, bySubmit)
		// sacct lists by job number, so there it is no news.
		if b.Format != Sacct {
			b.warnf("the rows are not in the order of submission, so they were sorted")
		}
	}
	if b.dropRepeats(); b.Format == Sacct {
		b.joinComponents()
	}
	if len(b.Jobs) == 0 {
		return nil, NoJobs(b.LeftOut)
	}
	if b.Format != SWF {
		b.Origin = b.Jobs[0].Submit
	}
	if !slices.ContainsFunc(b.Jobs, func(job Job) bool { return job.Limit > 0 }) {
		b.warnf("no job has a time limit, which leaves the baseline nothing to backfill by")
	}
	return &b.Log, nil
}

// dropRepeats undoes the overlap of exports that were joined.
func (b *builder) dropRepeats() {
	var instant int64
	seen := map[Job]bool{}
	b.drop(repeated, func(job Job) bool {
		if job.Submit != instant {
			instant, seen = job.Submit, map[Job]bool{}
		}
		again := seen[job]
		seen[job] = true
		return again
	})
}
