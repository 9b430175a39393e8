// Package trace reads logs of past jobs: Standard Workload Format, Slurm's
// sacct output, and CSV, usher's own history included.
package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// ProcessorMHz is what one processor of a log counts as.
const ProcessorMHz = 1000

// The limits on a log. Sums of times and sizes within them fit in 63 bits.
const (
	maxPreamble   = 100
	maxNameBytes  = 256
	maxSeconds    = 10 * 365 * 24 * 3600
	maxProcessors = 100_000_000
	maxMemoryMB   = 1 << 40
	// MaxCount bounds the allocations of one job.
	MaxCount = 100_000
)

const (
	defaultPriority = 50
	// unnamedTenant is the name that a queue gives by default to jobs without one.
	unnamedTenant = "shared"
)

// Log is the jobs that can be replayed, and what was learnt in reading them.
type Log struct {
	Format Format
	// Jobs are in the order of submission.
	Jobs []Job
	// Tenants and Metas hold once what many jobs share.
	Tenants []string
	Metas   [][]Pair
	// Processors is the cluster's size by the log's header, or 0.
	Processors int64
	// InMHz says that the log gives sizes as usher does, and not in processors.
	InMHz bool
	// LeftOut counts the rows that are not in Jobs, by reason.
	LeftOut map[string]int
	// Warnings tell of whatever may make a replay misleading.
	Warnings []string
}

// Format is a kind of log.
type Format string

// The formats.
const (
	SWF   Format = "SWF"
	Sacct Format = "sacct"
	CSV   Format = "CSV"
)

// Job is one row of a log. Times are in milliseconds.
type Job struct {
	ID string
	// Submit is Unix time, unless the log counts from a start of its own.
	Submit int64
	Run    int64
	// Limit is 0 for none.
	Limit int64
	// CPUMHz and MemoryMB are sums over the job's Count allocations.
	CPUMHz, MemoryMB int64
	Count            int32
	// Tenant and Meta are places in the log's lists.
	Tenant, Meta int32
	Priority     int16
	Gang         bool
}

// Pair is a meta key and its value.
type Pair struct{ Key, Value string }

// The reasons to leave a row out.
const (
	noSubmit   = "no submit time"
	noRun      = "no run time"
	noLimit    = "no requested time"
	noWidth    = "no processors"
	isStep     = "job step"
	notStarted = "never started"
	notEnded   = "still running"
	otherQueue = "another queue"
	repeated   = "repeated row"
	cutShort   = "cut short"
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
	b.dropRepeats()
	if len(b.Jobs) == 0 {
		return nil, NoJobs(b.LeftOut)
	}
	if !slices.ContainsFunc(b.Jobs, func(job Job) bool { return job.Limit > 0 }) {
		b.warnf("no job has a time limit, which leaves backfill little to go by unless the queue sets default_time_limit")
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
