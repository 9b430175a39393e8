// Package weights is the SDK for weight plugins. A weight gives each job, or
// each tenant, a factor from 0 to 1, and a queue ranks its jobs by
//
//	base priority + sum over the weights of (weight x factor)
//
// The smallest plugin is one function:
//
//	func main() {
//		weights.Serve(weights.Flat(func(job weights.Job) float64 {
//			if job.Meta["urgent"] == "true" {
//				return 1
//			}
//			return 0
//		}))
//	}
//
// usher never calls a weight while it decides. It asks ahead, and a factor that
// changes is answered as a curve: see [PerJob], [PerTenant] and [PerRunTime].
// [Configurable] reads the weight's block in the queue's config, and [Open] runs a weight
// inside a test. A weight's functions are called one at a time.
package weights

import (
	"time"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights/curve"
)

// Job is what a weight sees of a waiting job.
type Job struct {
	ID        string
	Namespace string
	Tenant    string
	Meta      map[string]string
	// Priority is the job's base priority.
	Priority int
	// Size is the price of all of the job's allocations: CPU, plus MemoryMB, plus what its Resources cost.
	Size int64
	// CPU, in MHz, and MemoryMB are sums over all allocations. Whole cores count at the fastest node's speed.
	CPU, MemoryMB int64
	// Resources has the sums of the rest by name, such as "gpu", "cores" or a licence.
	Resources map[string]int64
	// Count is the number of allocations.
	Count int
	// TimeLimit is 0 for a job without one.
	TimeLimit time.Duration
	// ExpectedRunTime is learned from like jobs, and is the TimeLimit until one has run. When
	// it changes, usher asks about the job again, in the background. [PerRunTime] follows at once.
	ExpectedRunTime time.Duration
	// Waited is the time spent eligible so far: not held, not waiting on another job.
	Waited time.Duration
}

// Tenant is what a weight sees of a tenant, at any level of the tree.
type Tenant struct {
	Name string
	// Policy is never nil when a weight is asked. It differs from one request to the next, so tell tenants apart by Name.
	*Policy
}

// Policy is a tenant's place in the tree, and what it is allowed.
type Policy struct {
	// Path has the names from the top of the tree down to the tenant's own.
	Path   []string
	Shares float64
	// A limit of 0 is no limit.
	MaxRunning, MaxQueued, MaxPriority int
	// Quota and Guarantee are its own, by resource: "cores", "memory" in MB, "gpu", or another that the queue names.
	Quota, Guarantee map[string]float64
	// Budget has the hours of "cores" and "gpu" that its own budget gives for each period, grants aside.
	Budget map[string]float64
	// BudgetLeft has the hours that it may still commit, under its own budget and those above it.
	// When that changes, usher asks again, at most every 10 seconds.
	BudgetLeft map[string]float64
}

// Instant is when a request is made, to the millisecond. Use it and not the
// clock: a replay asks about other times than the present.
type Instant struct {
	// Queue never runs backwards, and may drift from Wall.
	Queue time.Time
	Wall  time.Time
}

// Answer is a weight's verdict on one job or tenant.
type Answer struct {
	// Curve holds the factor. usher cuts it off at 0 and 1.
	Curve curve.Curve
	// Reason is one line, shown beside the factor.
	Reason string
	// AskAgain, if positive, has usher ask again this long after the request's
	// instant, but no sooner than a second. It is for answers that rest on
	// outside facts; an updated job or config is asked about again anyway.
	AskAgain time.Duration
	// Err says that there is no curve to give. An earlier curve then stays in
	// force; failing that, usher takes the least favourable factor and marks it.
	Err error
}

// Config is the body of the weight's block.
type Config = base.Config

// Weight is a [Flat], [PerJob], [PerTenant], [PerRunTime] or [Configurable] function.
type Weight interface {
	// configure returns a PerJob, a PerTenant or a PerRunTime.
	configure(Config) (Weight, error)
}

// Flat gives a job a factor that holds for as long as it waits.
type Flat func(Job) float64

// PerJob gives a job a curve over time, whose X is seconds after now. usher
// asks whenever the job becomes eligible.
type PerJob func(now Instant, job Job) Answer

// PerTenant gives all of a tenant's jobs a curve whose X is the tenant's share
// of all usage, from 0 to 1. usher asks when the tenant first appears. In a tree
// it asks about every level, and [Policy] says which.
type PerTenant func(now Instant, tenant Tenant) Answer

// PerRunTime gives all of a tenant's jobs a curve whose X is a job's expected run
// time in seconds. A job that has none takes the last point. usher asks as for [PerTenant].
type PerRunTime func(now Instant, tenant Tenant) Answer

// Configurable builds a weight from its block, usually with [base.Config.Decode].
// It is also called only to check a config, so it must change nothing.
type Configurable func(Config) (Weight, error)

func (f Flat) configure(config Config) (Weight, error) {
	return PerJob(func(_ Instant, job Job) Answer { return Answer{Curve: curve.Flat(f(job))} }).configure(config)
}

func (f PerJob) configure(config Config) (Weight, error)     { return f, config.Decode(&struct{}{}) }
func (f PerTenant) configure(config Config) (Weight, error)  { return f, config.Decode(&struct{}{}) }
func (f PerRunTime) configure(config Config) (Weight, error) { return f, config.Decode(&struct{}{}) }

func (f Configurable) configure(config Config) (Weight, error) {
	weight, err := f(config)
	if err != nil || weight == nil {
		return nil, err
	}
	return weight.configure(Config{})
}
