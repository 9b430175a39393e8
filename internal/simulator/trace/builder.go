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
	tenants, metas map[string]int32
}

func newBuilder() *builder {
	return &builder{Log: Log{LeftOut: map[string]int{}}, tenants: map[string]int32{}, metas: map[string]int32{}}
}

func (b *builder) warnf(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

// add copies what it keeps, since a piece of a line would hold the whole line in memory.
func (b *builder) add(job Job, tenant string, meta []Pair) error {
	if !textfile.IsText(job.ID) || !textfile.IsText(tenant) || slices.ContainsFunc(meta, func(p Pair) bool { return !textfile.IsText(p.Value) }) {
		return errNotText
	}
	tenant = cmp.Or(tenant, unnamedTenant)
	var known bool
	if job.Tenant, known = b.tenants[tenant]; !known {
		if len(tenant) > maxNameBytes || strings.ContainsFunc(tenant, unicode.IsControl) {
			return fmt.Errorf("the tenant %.40q is over %d bytes long or holds a control character", tenant, maxNameBytes)
		}
		tenant, job.Tenant = strings.Clone(tenant), int32(len(b.Tenants))
		b.Tenants, b.tenants[tenant] = append(b.Tenants, tenant), job.Tenant
	}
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
