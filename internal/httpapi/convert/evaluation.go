package convert

import (
	"fmt"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/state"
)

// Nomad ends an evaluation that cannot place everything, and leaves a second,
// blocked one to wait for room. usher keeps one, whose job stays in the queue,
// and shows it to Nomad's clients as that pair.

// TwinID turns an evaluation's ID into its blocked twin's and back. It works on a prefix too.
func TwinID(id string) string {
	const digits = "0123456789abcdef"
	if id == "" || strings.IndexByte(digits, id[0]) < 0 {
		return id
	}
	return string(digits[strings.IndexByte(digits, id[0])^8]) + id[1:]
}

var triggers = map[state.Evaluation_Trigger]string{
	state.Evaluation_REGISTER:   "job-register",
	state.Evaluation_STOP:       "job-deregister",
	state.Evaluation_PERIODIC:   "periodic-job",
	state.Evaluation_RETRY:      "alloc-failure",
	state.Evaluation_RELEASE:    "job-release",
	state.Evaluation_DEPENDENCY: "job-dependency",
}

// evaluation is one that has left nothing waiting.
func evaluation(row *state.Evaluation) *nomad.Evaluation {
	return &nomad.Evaluation{
		ID: row.Id, Namespace: row.Namespace, JobID: row.JobId, Priority: int(row.Priority), Type: nomad.JobTypeBatch,
		TriggeredBy: triggers[row.Trigger], Status: nomad.EvalStatusComplete, JobModifyIndex: row.CreateIndex,
		CreateIndex: row.CreateIndex, ModifyIndex: max(row.CreateIndex, row.RetireIndex), CreateTime: row.CreateTime, ModifyTime: row.CreateTime,
	}
}

// NewEvaluation is a job's latest evaluation at the moment that it is made.
func NewEvaluation(job *state.Job) *nomad.Evaluation {
	made := evaluation(job.Evaluation)
	made.Namespace, made.JobID, made.Priority = job.Namespace, job.Id, int(job.Priority)
	if job.Queued() {
		made.Status = nomad.EvalStatusPending
	}
	return made
}

// WaitingJob returns an evaluation's job, if it is the job's latest and has left something to place.
func WaitingJob(view *state.View, row *state.Evaluation) *state.Job {
	if job := view.Job(row.Namespace, row.JobId); job.Queued() && job.Evaluation.GetId() == row.Id {
		return job
	}
	return nil
}

// CurrentEvaluation says what an evaluation has left waiting and, if a reason is given, why.
func CurrentEvaluation(view *state.View, row *state.Evaluation, reason string) *nomad.Evaluation {
	current := evaluation(row)
	job := WaitingJob(view, row)
	if job == nil {
		return current
	}
	current.ModifyIndex, current.BlockedEval, current.StatusDescription = job.ModifyIndex, TwinID(row.Id), waitingMessage(job.Spec.Queue, reason)
	current.QueuedAllocations, current.FailedTGAllocs = map[string]int{}, map[string]*nomad.AllocationMetric{}
	for i, group := range job.Spec.Groups {
		if unplaced := int(job.Unplaced(i)); unplaced > 0 {
			current.QueuedAllocations[group.Name] = unplaced
			current.FailedTGAllocs[group.Name] = waitingMetric(job.Spec.Queue, unplaced, reason)
		}
	}
	return current
}

// BlockedEvaluation is the twin that stands for what an evaluation has left waiting.
func BlockedEvaluation(view *state.View, row *state.Evaluation) *nomad.Evaluation {
	twin := evaluation(row)
	twin.ID, twin.PreviousEval, twin.TriggeredBy = TwinID(row.Id), row.Id, "queued-allocs"
	if job := WaitingJob(view, row); job != nil {
		twin.Status, twin.ModifyIndex, twin.StatusDescription = nomad.EvalStatusBlocked, job.ModifyIndex, waitingMessage(job.Spec.Queue, "")
	}
	return twin
}

func waitingMessage(queue, reason string) string {
	return strings.TrimSuffix(fmt.Sprintf("waiting in usher's queue %s: %s", queue, reason), ": ")
}

// waitingMetric puts the reason where Nomad's CLI prints free text, which it does with quotes of its own.
func waitingMetric(queue string, unplaced int, reason string) *nomad.AllocationMetric {
	return &nomad.AllocationMetric{
		NodePool: queue, NodesEvaluated: 1, CoalescedFailures: unplaced - 1,
		QuotaExhausted: []string{strings.ReplaceAll(waitingMessage(queue, reason), `"`, "'")},
	}
}
