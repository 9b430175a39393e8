package api

import (
	"context"
	"net/http"
	"time"
)

// Explanation says why a job is not running and when it will, or how it came to start.
// A job with a count may be both waiting and placed.
type Explanation struct {
	ID        string
	Namespace string
	Queue     string
	Tenant    string
	// Owner is who the job belongs to. It is empty for one stored before jobs had owners.
	Owner string
	// Private says that the job is another's: the caller can neither change it nor read what it runs.
	Private bool
	// Status is "pending", "running" or "dead".
	Status string
	// Summary is the answer in one sentence.
	Summary string
	// Requests has what each of its groups asks for, until it has been collected.
	Requests []Request
	// Holding is set while it has live allocations.
	Holding *Holding
	// Waiting is set while the job has something left to place.
	Waiting *Waiting
	// Vacating is set while some of its allocations wait for others to leave.
	Vacating *Vacating `json:",omitempty"`
	// Preempted is set once some of its tasks have been.
	Preempted *Preempted `json:",omitempty"`
	// Expectation is set until it has ended, unless it is a parent.
	Expectation *Expectation
	// Placement is set once it has started.
	Placement *Placement
	// Result is set once it has ended.
	Result *JobResult
	// FromHistory says that the job has been collected, and only its record is left.
	FromHistory bool
	// Record is set with FromHistory.
	Record *Record `json:",omitempty"`
}

// Waiting is a waiting job's standing, and what holds it up.
type Waiting struct {
	QueueJob
	// Total is the number of jobs waiting in its queue.
	Total int
	// RankedAt is when Position held, and RankingAge how long ago that was.
	RankedAt   time.Time
	RankingAge time.Duration
	// EstimatedStart holds under the conditions in Assumes. It is zero if there
	// is no estimate, and then NoEstimate says why.
	EstimatedStart time.Time `json:",omitzero"`
	Assumes        string
	NoEstimate     string
	// LikelyStart goes by expected run times where EstimatedStart goes by time limits,
	// under the conditions in LikelyAssumes. It is zero if they do not tell either.
	LikelyStart   time.Time `json:",omitzero"`
	LikelyAssumes string
	// Levels shows, by weight, how a factor that goes by shares comes about, from the top of the tenant
	// tree down. It is empty where only the top has a say.
	Levels map[string][]Level `json:",omitempty"`
}

// Level is what one level of the tenant tree does to a factor.
type Level struct {
	// Kind is "tenant", "own" for a tenant's own jobs beside its children, or "owner".
	Kind string
	Name string
	// Share is its part of its siblings' usage, each divided by its shares.
	Share float64
	// Excess is what counts of Share: all of it at the top, and further down what it has above the least among the siblings with a job to start.
	Excess float64
	// Factor is the factor once this level and those above it are counted.
	Factor float64
}

// Expectation is how long each of a job's allocations is expected to run. It never stops one.
type Expectation struct {
	// Group is the task group that it is for: the next to be placed, or else one that runs.
	Group string
	// RunTime is 0 if nothing has been learned and the job has no time limit.
	RunTime time.Duration
	// Runs holds the run times that it was learned from, latest first.
	Runs []time.Duration
	// Basis says what it rests on, in words.
	Basis string
}

// Explain explains a job, from the history if it has been collected.
func (c *Client) Explain(ctx context.Context, id string) (*Explanation, error) {
	return ask[Explanation](ctx, c, http.MethodGet, jobPath(id, "explain"), c.inNamespace(), nil)
}
