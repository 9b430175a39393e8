package state

import (
	"iter"
	"slices"
)

// evaluations holds those that have left their job's row.
var evaluations = table[Evaluation]{
	name: "evaluations",
	key:  func(e *Evaluation) []byte { return append(numbered(key(e.Namespace, e.JobId), e.CreateIndex), e.Id...) },
	indexes: map[string]index[Evaluation]{
		byFinish: func(e *Evaluation) [][]byte { return one(append(numbered(nil, uint64(e.RetiredAt)), e.Id...)) },
	},
}

// Evaluation returns an evaluation, or nil. Its RetireIndex is 0 while it is its job's latest.
func (v *View) Evaluation(id string) *Evaluation { return v.evaluationIDs.get(id) }

// Evaluations yields the evaluations whose ID starts with prefix, by ID, beginning at from.
func (v *View) Evaluations(prefix, from string) iter.Seq[*Evaluation] {
	return v.evaluationIDs.scan(prefix, from)
}

// JobEvaluations returns the evaluations of the jobs that have had this ID, oldest first.
func (v *View) JobEvaluations(namespace, id string) []*Evaluation {
	list := slices.Collect(evaluations.scan(v.txn, primary, key(namespace, id)))
	if job := v.Job(namespace, id); job.GetEvaluation() != nil {
		list = append(list, job.Evaluation)
	}
	return list
}

// evaluate gives a job that is being edited a new evaluation.
func (tx *transaction) evaluate(job *Job, trigger Evaluation_Trigger) {
	tx.retireEvaluation(job)
	job.Evaluation = &Evaluation{
		Id:          evaluationID(tx.nextSequence(), tx.wall),
		Trigger:     trigger,
		CreateTime:  tx.wall,
		CreateIndex: tx.header.Index,
		Namespace:   job.Namespace,
		JobId:       job.Id,
		Priority:    job.Priority,
	}
	tx.evaluationIDs.put(job.Evaluation)
}

func (tx *transaction) retireEvaluation(job *Job) {
	if job.Evaluation != nil {
		evaluation := copyOf(job.Evaluation)
		evaluation.RetiredAt, evaluation.RetireIndex = tx.now(), tx.header.Index
		evaluations.put(tx.txn, evaluation)
		tx.evaluationIDs.put(evaluation)
	}
}

func jobResult(job *Job, warnings ...string) *Result {
	return &Result{JobId: job.Id, EvaluationId: job.Evaluation.GetId(), Version: job.SpecIndex, Warnings: warnings}
}
