package httpapi

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/state"
)

func listEvaluations(r *request) (any, error) {
	view, err := r.read(watchJobs)
	if err != nil {
		return nil, err
	}
	prefix, from := r.param("prefix"), r.param("next_token")
	rows := view.Evaluations(prefix, from)
	show := func(row *state.Evaluation) *nomad.Evaluation { return convert.CurrentEvaluation(view, row, "") }
	// Blocked twins are listed only when they are asked for, by status or by ID.
	blocked := r.param("status") == nomad.EvalStatusBlocked
	if blocked || prefix != "" && isEmptySeq(view.Evaluations(prefix, "")) {
		rows = view.Evaluations(convert.TwinID(prefix), from)
		show = func(row *state.Evaluation) *nomad.Evaluation { return convert.BlockedEvaluation(view, row) }
	} else if job := r.param("job"); job != "" && r.namespace() != state.AllNamespaces {
		own := slices.DeleteFunc(view.JobEvaluations(r.namespace(), job), func(row *state.Evaluation) bool {
			return row.Id < from || !strings.HasPrefix(row.Id, prefix)
		})
		slices.SortFunc(own, func(a, b *state.Evaluation) int { return strings.Compare(a.Id, b.Id) })
		rows = slices.Values(own)
	}
	return listing[*state.Evaluation]{
		rows: rows,
		keep: func(row *state.Evaluation) bool {
			return r.covers(row.Namespace) && r.seesEvaluation(view, row) && (r.param("job") == "" || r.param("job") == row.JobId) &&
				(r.param("status") == "" || r.param("status") == show(row).Status)
		},
		token: (*state.Evaluation).GetId,
		entry: func(row *state.Evaluation) any { return show(row) },
	}.page(r)
}

func isEmptySeq[Row any](rows iter.Seq[Row]) bool {
	for range rows {
		return false
	}
	return true
}

// findEvaluation takes the ID of a blocked twin too.
func findEvaluation(view *state.View, id string) *state.Evaluation {
	if row := view.Evaluation(id); row != nil {
		return row
	}
	return view.Evaluation(convert.TwinID(id))
}

func (r *request) readNamedEvaluation() (*state.View, *state.Evaluation, error) {
	watch := watchJobs
	if row := findEvaluation(r.store.View(), r.name); row != nil {
		watch = watchJob(row.Namespace, row.JobId)
	}
	view, err := r.read(watch)
	if err != nil {
		return nil, nil, err
	}
	row := findEvaluation(view, r.name)
	if row == nil {
		return nil, nil, notFound("evaluation %.80q not found: give its whole ID; it goes when its job is collected", r.name)
	}
	// Whoever purged a job may go on to ask about the stop's evaluation, which holds no more than the job's ID.
	if purged := view.Job(row.Namespace, row.JobId) == nil; !r.caller().HasNamespace(row.Namespace) || !purged && !r.seesEvaluation(view, row) {
		return nil, nil, notYours("evaluation", r.name)
	}
	return view, row, nil
}

// readEvaluation never answers "pending". It waits for the scheduler's turn
// instead, which comes much sooner than a client's next poll.
func (s *standings) readEvaluation(r *request) (any, error) {
	view, row, err := r.readNamedEvaluation()
	if err != nil {
		return nil, err
	}
	var reason string
	if job := convert.WaitingJob(view, row); job != nil && !r.flag("stale") {
		if err := s.server.Settle(r.Context(), job.Spec.Queue); err != nil {
			return nil, err
		}
		view = r.store.View()
		reason = s.reasonToWait(r, convert.WaitingJob(view, row))
	}
	if row.Id != r.name {
		return convert.BlockedEvaluation(view, row), nil
	}
	return convert.CurrentEvaluation(view, row, reason), nil
}

// shortQueue is the length up to which a queue is ranked just to tell a submitter where a job stands.
const shortQueue = 1000

// reasonToWait is empty if the job, which may be nil, does not wait, or if this server cannot tell why.
// Nomad's CLI asks after every submission, so it must not cost a long queue's sorting.
func (s *standings) reasonToWait(r *request, job *state.Job) string {
	if !job.Queued() || !r.node.IsLeader() {
		return ""
	}
	ranking, err := s.server.Ranking(r.Context(), job.Spec.Queue, 1)
	if err != nil {
		return ""
	}
	depth := ranking.Len()
	if depth > shortQueue {
		depth = ranking.Leading()
	}
	for position := 1; position <= depth; position++ {
		if ranking.Place(position).Serial() == job.Serial {
			return reasonFor(r.caller(), ranking.Standing(position))
		}
	}
	return fmt.Sprintf(`one of %d jobs; "usher job explain" says where it stands`, ranking.Len())
}

func evaluationAllocations(r *request) (any, error) {
	view, row, err := r.readNamedEvaluation()
	if err != nil {
		return nil, err
	}
	made := listing[*state.Allocation]{
		rows: r.allocationsOf(view, view.Job(row.Namespace, row.JobId), 0),
		keep: func(allocation *state.Allocation) bool { return allocation.EvaluationId == row.Id },
	}
	return listOf(made.kept, r.specs(view).AllocationStub), nil
}

// jobEvaluations lists the newest first, as Nomad's client does.
func (s *standings) jobEvaluations(r *request) (any, error) {
	view, err := r.readAboutJob()
	if err != nil {
		return nil, err
	}
	reason := s.reasonToWait(r, view.Job(r.namespace(), r.name))
	evaluations := []*nomad.Evaluation{}
	for _, row := range slices.Backward(view.JobEvaluations(r.namespace(), r.name)) {
		if !r.seesEvaluation(view, row) {
			continue
		}
		if convert.WaitingJob(view, row) != nil {
			evaluations = append(evaluations, convert.BlockedEvaluation(view, row))
		}
		evaluations = append(evaluations, convert.CurrentEvaluation(view, row, reason))
	}
	return evaluations, nil
}
