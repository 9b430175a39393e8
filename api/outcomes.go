package api

import (
	"context"
	"net/http"
)

// Outcomes is what has become of each index of a job's arrays, and of each stage of its pipeline.
// It costs the server the same however many indices have succeeded.
type Outcomes struct {
	// Retryable says that something has failed, timed out or been stopped.
	Retryable bool
	Groups    []GroupOutcomes
}

// GroupOutcomes counts one group's indices, each by its latest try.
type GroupOutcomes struct {
	Name string
	// State is "blocked" while it waits for other stages, "waiting", "running", "not-needed", or an Outcome.
	State string
	// These name the stages that it follows, by the meta key that does so.
	After, AfterAny, AfterFailure []string `json:",omitempty"`
	// Array has its indices, unless they are just those of its Count, from 0.
	Array string `json:",omitempty"`
	Count int
	// Throttle is the most that may run at once, or 0.
	Throttle int
	// NotRun counts those that will not start, since the job was stopped or the stage skipped.
	Waiting, Running, Succeeded, NotRun int
	Failures                            []IndexFailure
	// Grid has a letter for every PerCell indices, that of the worst among them: f failed,
	// t timed out, x stopped, r running, w waiting, n not run or s succeeded. It has 1,000 at most.
	Grid    string
	PerCell int
}

// IndexFailure is the indices that ended without success for one reason.
type IndexFailure struct {
	Outcome  Outcome
	ExitCode int
	Message  string
	Count    int
	// Indices has the first Listed of them, as in "3,17-19".
	Indices string
	Listed  int
}

// Outcomes returns those of a job. Unless all is set, it lists at most 1,000 indices for each reason.
func (c *Client) Outcomes(ctx context.Context, id string, all bool) (*Outcomes, error) {
	query := c.inNamespace()
	if all {
		query.Set("all", "true")
	}
	return ask[Outcomes](ctx, c, http.MethodGet, jobPath(id, "outcomes"), query, nil)
}
