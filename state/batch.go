package state

import (
	"maps"
	"slices"
)

// Dispatched is what became of one child of a batch.
type Dispatched struct {
	JobID, EvaluationID string
	Warnings            []string
	// Err is the child's refusal, or nil.
	Err error
}

// tally is what a batch has yet to add to its parent and its tenants, whose rows it writes once, and not for each child.
type tally struct {
	children Children
	queued   map[string]int32
}

func (tx *transaction) settleTally(parent *Job) {
	t := tx.tally
	tx.tally = nil
	for _, tenant := range slices.Sorted(maps.Keys(t.queued)) {
		tx.queuedCount -= t.queued[tenant]
		tx.countQueued(parent.Spec.Queue, tenant, t.queued[tenant])
	}
	if added := &t.children; added.Pending+added.Dead > 0 {
		after := copyOf(parent)
		after.Children = copyOf(parent.Children)
		after.Children.Pending, after.Children.Dead = after.Children.Pending+added.Pending, after.Children.Dead+added.Dead
		tx.putJob(parent, after)
	}
}

func (c *Command_DispatchBatch) apply(tx *transaction) (*Result, error) {
	request := c.DispatchBatch
	parent, err := tx.findParameterized(request.Namespace, request.ParentId)
	if err != nil {
		return nil, err
	}
	tx.tally = &tally{queued: map[string]int32{}}
	defer tx.settleTally(parent)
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
