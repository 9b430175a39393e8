package state

// Dispatched is what became of one child of a batch.
type Dispatched struct {
	JobID, EvaluationID string
	Warnings            []string
	// Err is the child's refusal, or nil.
	Err error
}

// counters are the versions of the parent and of the tenants that a batch has made to
// count its children in. They are in no view yet, so it goes on counting in the same ones.
type counters map[any]bool

func (c counters) add(row any) {
	if c != nil {
		c[row] = true
	}
}

func (c *Command_DispatchBatch) apply(tx *transaction) (*Result, error) {
	request := c.DispatchBatch
	parent, err := tx.findParameterized(request.Namespace, request.ParentId)
	if err != nil {
		return nil, err
	}
	tx.counters = counters{}
	defer func() { tx.counters = nil }()
	batch := &BatchResult{JobIds: make([]string, len(request.Children)), EvaluationIds: make([]string, len(request.Children))}
	result, remarks := &Result{Batch: batch}, map[string]*BatchResult_Remark{}
	remark := func(position int, kind Refusal, message string) {
		if remarks[message] == nil {
			remarks[message] = &BatchResult_Remark{Refusal: kind, Message: message}
			batch.Remarks = append(batch.Remarks, remarks[message])
		}
		remarks[message].Positions = append(remarks[message].Positions, int32(position))
	}
	for i, child := range request.Children {
		one, err := tx.dispatch(parent, child)
		if err != nil {
			remark(i, refusalOf(err), err.Error())
			continue
		}
		batch.JobIds[i], batch.EvaluationIds[i] = one.JobId, one.EvaluationId
		result.Count++
		for _, warning := range one.Warnings {
			remark(i, Refusal_REFUSAL_NONE, warning)
		}
	}
	return result, nil
}

// Children returns what became of each child, in order. It returns none for nil.
func (b *BatchResult) Children() []Dispatched {
	children := make([]Dispatched, len(b.GetJobIds()))
	for i := range children {
		children[i] = Dispatched{JobID: b.JobIds[i], EvaluationID: b.EvaluationIds[i]}
	}
	for _, remark := range b.GetRemarks() {
		for _, i := range remark.Positions {
			if remark.Refusal == Refusal_REFUSAL_NONE {
				children[i].Warnings = append(children[i].Warnings, remark.Message)
			} else {
				children[i].Err = remark.Refusal.with(remark.Message)
			}
		}
	}
	return children
}
