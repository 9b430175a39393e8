package api

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Outcome is how a job ended. It is empty until then.
type Outcome string

// The outcomes of a job.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	TimedOut  Outcome = "timed-out"
	Stopped   Outcome = "stopped"
	// Skipped means that a job that it depends on did not succeed, so it never started.
	Skipped Outcome = "skipped"
)

// The details of a task's "Terminated" event that tell what it used, where the engine does.
const (
	PeakMemoryDetail = "peak_memory_bytes"
	CPUTimeDetail    = "cpu_seconds"
)

// JobResult is where a job stands and, once it has ended, how.
type JobResult struct {
	ID        string
	Namespace string
	// Owner is who the job belongs to. It is empty for one stored before jobs had owners.
	Owner string
	// Status is "pending", "running" or "dead".
	Status  string
	Outcome Outcome
	// ExitCode and Message are those of the first task to fail for good. A job
	// can fail with an ExitCode of 0, as when its task could not be started. One that
	// succeeded has a Message only if it lost something, such as a process that had to be killed.
	ExitCode int
	Message  string
	// PeakMemoryBytes is that of the allocation that took most, and CPUTime the sum over all
	// that have ended. Both are 0 where the engine does not tell.
	PeakMemoryBytes int64
	CPUTime         time.Duration
	// Parent says that the job is parameterized or periodic, and so ends only when it is stopped.
	Parent bool
	// Batch is set if the ID is that of a batch of dispatches.
	Batch *BatchCounts `json:",omitempty"`
	// Index is the index of the job's last change.
	Index uint64
}

// BatchCounts counts the jobs of a batch.
type BatchCounts struct {
	ParentID                       string
	Jobs, Unfinished, Unsuccessful int
}

// Result returns where a job stands, from the history if it has been collected.
// With the Index of an earlier result as after, it first waits for a change, for up to five minutes.
func (c *Client) Result(ctx context.Context, id string, after uint64) (*JobResult, error) {
	query := c.inNamespace()
	if after > 0 {
		query.Set("index", strconv.FormatUint(after, 10))
	}
	return ask[JobResult](ctx, c, http.MethodGet, jobPath(id, "result"), query, nil)
}

// Wait returns a job's result once it has ended.
func (c *Client) Wait(ctx context.Context, id string) (*JobResult, error) {
	for after := uint64(0); ; {
		result, err := c.Result(ctx, id, after)
		if err != nil || result.Outcome != "" {
			return result, err
		}
		after = result.Index
	}
}
