package api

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
