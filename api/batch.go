package api

import (
	"context"
	"fmt"
	"net/http"
)

// Dispatch asks for one child of a parameterized job. Every field may be left out.
type Dispatch struct {
	Meta    map[string]string `json:",omitempty"`
	Payload []byte            `json:",omitempty"`
	// Priority 0 takes the parent's.
	Priority int `json:",omitempty"`
	// IdempotencyToken makes a repeat return the first child, for as long as that has not been collected.
	IdempotencyToken string `json:",omitempty"`
	// IdPrefixTemplate goes into the child's ID, after "dispatch-".
	IdPrefixTemplate string `json:",omitempty"`
	// Batch puts the child in the batch PARENT/batch-NAME, which can be waited for, followed and retried like a job.
	Batch string `json:",omitempty"`
}

// DispatchBatch asks for up to 10,000 children, which are submitted in this order.
type DispatchBatch struct {
	Jobs []Dispatch
}

// DispatchResult is what became of one job of a batch: it has either an ID or an Error.
type DispatchResult struct {
	DispatchedJobID string `json:",omitempty"`
	EvalID          string `json:",omitempty"`
	Warnings        string `json:",omitempty"`
	Error           string `json:",omitempty"`
	// Status goes with Error. It is the HTTP status that the job would have got alone; 429 may pass.
	Status int `json:",omitempty"`
}

// DispatchBatchResult has a result for each job of a batch, in the same order.
type DispatchBatchResult struct {
	Results []DispatchResult
}

// DispatchBatch makes children of a parameterized job in one request, of at most 10,000 jobs and 4 MiB,
// and returns a result for each. After an error some may have been made: give each job an
// IdempotencyToken, and the batch can be sent again without doubling any.
func (c *Client) DispatchBatch(ctx context.Context, id string, jobs []Dispatch) ([]DispatchResult, error) {
	answer, err := ask[DispatchBatchResult](ctx, c, http.MethodPut, jobPath(id, "dispatch/batch"), c.inNamespace(), DispatchBatch{jobs})
	if err != nil {
		return nil, err
	}
	if len(answer.Results) != len(jobs) {
		return nil, fmt.Errorf("the answer has %d results for %d jobs: check that %s is an usher server", len(answer.Results), len(jobs), c.Address())
	}
	return answer.Results, nil
}
