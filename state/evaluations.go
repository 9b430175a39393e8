package state

import (
	"iter"
	"slices"
	"strings"
)

const byJob = "job"

var evaluations = table[Evaluation]{"evaluations", map[string]index[Evaluation]{
	primary: func(e *Evaluation) [][]byte { return one([]byte(e.Id)) },
	byJob: func(e *Evaluation) [][]byte {
		return one(append(numbered(key(e.Namespace, e.JobId), e.CreateIndex), e.Id...))
	},
	byFinish: func(e *Evaluation) [][]byte { return one(append(numbered(nil, uint64(e.RetiredAt)), e.Id...)) },
}}

// Evaluation returns an evaluation, or nil. Its RetireIndex is 0 while it is its job's latest.
func (v *View) Evaluation(id string) *Evaluation {
	if job := jobs.get(v.txn, byEvaluation, []byte(id)); job != nil {
		return job.latestEvaluation()
	}
	return evaluations.get(v.txn, primary, []byte(id))
}

// Evaluations yields the evaluations whose ID starts with prefix, by ID, beginning at from.
func (v *View) Evaluations(prefix, from string) iter.Seq[*Evaluation] {
	start := []byte(max(prefix, from))
	return func(yield func(*Evaluation) bool) {
		nextRetired, stop := iter.Pull(evaluations.scanFrom(v.txn, primary, start, func(e *Evaluation) bool {
			return strings.HasPrefix(e.Id, prefix)
		}))
		defer stop()
		retired, _ := nextRetired()
		for job := range jobs.scanFrom(v.txn, byEvaluation, start, func(j *Job) bool { return strings.HasPrefix(j.Evaluation.Id, prefix) }) {
			for ; retired != nil && retired.Id < job.Evaluation.Id; retired, _ = nextRetired() {
				if !yield(retired) {
					return
				}
			}
			if !yield(job.latestEvaluation()) {
				return
			}
		}
		for ; retired != nil && yield(retired); retired, _ = nextRetired() {
		}
	}
}

// JobEvaluations returns the evaluations of the jobs that have had this ID, oldest first.
func (v *View) JobEvaluations(namespace, id string) []*Evaluation {
	list := slices.Collect(evaluations.scan(v.txn, byJob, key(namespace, id)))
	if job := v.Job(namespace, id); job.GetEvaluation() != nil {
		list = append(list, job.latestEvaluation())
	}
	return list
}

func (j *Job) latestEvaluation() *Evaluation {
	evaluation := copyOf(j.Evaluation)
	evaluation.Namespace, evaluation.JobId, evaluation.Priority = j.Namespace, j.Id, j.Priority
	return evaluation
}

// evaluate gives a job that is being edited a new evaluation.
func (tx *transaction) evaluate(job *Job, trigger Evaluation_Trigger) {
	tx.retireEvaluation(job)
	job.Evaluation = &Evaluation{
		Id:          derivedID(numbered(nil, tx.nextSequence(), uint64(tx.wall))),
		Trigger:     trigger,
		CreateTime:  tx.wall,
		CreateIndex: tx.header.Index,
	}
}

func (tx *transaction) retireEvaluation(job *Job) {
	if job.Evaluation != nil {
		evaluation := job.latestEvaluation()
		evaluation.RetiredAt, evaluation.RetireIndex = tx.now(), tx.header.Index
		evaluations.put(tx.txn, evaluation)
	}
}

func jobResult(job *Job, warnings ...string) *Result {
	return &Result{JobId: job.Id, EvaluationId: job.Evaluation.GetId(), Version: job.SpecIndex, Warnings: warnings}
}
