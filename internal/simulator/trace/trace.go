// Package trace reads logs of past jobs: Standard Workload Format, Slurm's
// sacct output, and CSV, usher's own history included.
package trace

import "github.com/usher/usher/state/resource"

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
	// MaxGPUs bounds those of one job.
	MaxGPUs = 1_000_000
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
	// Origin is the time from which the log counts: the start that its header gives, or else its first submission.
	Origin int64
	// Tenants, Owners and Metas hold once what many jobs share. An owner is empty where the log names none.
	Tenants, Owners []string
	Metas           [][]Pair
	// InAccounts says that the tenants are Slurm's users, and that the meta key "account" has what lies above them.
	InAccounts bool
	// CoreMHz is the speed of a core in a log that is InMHz and tells it, or else 0.
	CoreMHz int64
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
	// Size is the sum over the job's Count allocations.
	Size  resource.Vector
	Count int32
	// Tenant, Owner and Meta are places in the log's lists.
	Tenant, Owner, Meta int32
	Priority            int16
	Gang                bool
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
	garbled    = "garbled by free text"
	cutShort   = "cut short"
)
