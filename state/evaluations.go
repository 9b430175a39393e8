package state

import (
	"iter"
	"slices"
)

// evaluations holds those that have left their job's row.
var evaluations = &tiered[Evaluation]{
	hot: table[Evaluation]{
		name:    "evaluations",
		key:     func(e *Evaluation) []byte { return append(numbered(key(e.Namespace, e.JobId), e.CreateIndex), e.Id...) },
		indexes: map[string]index[Evaluation]{byFinish: (*Evaluation).finishKeys},
	},
	place:     func(*Evaluation) keyspace { return retiredEvaluations },
	keyspaces: []keyspace{retiredEvaluations},
	indexes: []archiveIndex[Evaluation]{
		{evaluationsByFinish, (*Evaluation).finishKeys},
		{evaluationsByID, func(e *Evaluation) [][]byte { return one(e.idKey()) }},
	},
	codec: protobuf((*Evaluation).MarshalVT, (*Evaluation).UnmarshalVT),
}

func (e *Evaluation) idKey() []byte { return []byte(e.Id) }

func (e *Evaluation) finishKey() []byte { return append(numbered(nil, uint64(e.RetiredAt)), e.Id...) }

func (e *Evaluation) finishKeys() [][]byte { return one(e.finishKey()) }

// Evaluation returns an evaluation, or nil. Its RetireIndex is 0 while it is its job's latest.
func (v *View) Evaluation(id string) *Evaluation {
	if evaluation := v.evaluationIDs.get(id); evaluation != nil {
		return evaluation
	} else if job := jobs.lookUp(v, jobsByEvaluation, []byte(id)); job != nil {
		return job.Evaluation
	}
	return evaluations.lookUp(v, evaluationsByID, []byte(id))
}

// Evaluations yields the evaluations whose ID starts with prefix, by ID, beginning at from.
func (v *View) Evaluations(prefix, from string) iter.Seq[*Evaluation] {
	keys := prefixed([]byte(prefix)).startingAt([]byte(from))
	latest := func(yield func(*Evaluation) bool) {
		for job := range jobs.indexed(v, jobsByEvaluation, keys) {
			if !yield(job.Evaluation) {
				return
			}
		}
	}
	others := merge((*Evaluation).idKey, v.evaluationIDs.scan(prefix, from), evaluations.indexed(v, evaluationsByID, keys))
	return merge((*Evaluation).idKey, others, latest)
}

// retiredBy yields the evaluations that had left their jobs by a time, the earliest first.
func (v *View) retiredBy(at int64) iter.Seq[*Evaluation] {
	keys := upToTime(at)
	return merge((*Evaluation).finishKey, evaluations.hot.between(v.txn, byFinish, keys, (*Evaluation).finishKey), evaluations.indexed(v, evaluationsByFinish, keys))
}

// JobEvaluations returns the evaluations of the jobs that have had this ID, oldest first.
func (v *View) JobEvaluations(namespace, id string) []*Evaluation {
	list := slices.Collect(evaluations.scan(v, prefixed(key(namespace, id))))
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
		evaluations.write(tx, nil, evaluation)
		tx.evaluationIDs.put(evaluation)
	}
}

func jobResult(job *Job, warnings ...string) *Result {
	return &Result{JobId: job.Id, EvaluationId: job.Evaluation.GetId(), Version: job.SpecIndex, Warnings: warnings}
}
