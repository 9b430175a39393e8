package httpapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/lib/strictjson"
	"github.com/usher/usher/state"
)

// submissions serves the routes that make jobs, or try them out.
type submissions struct {
	server *leader.Server
	load   *load
}

// submission is the body of a register, validate or plan request.
type submission struct {
	nomad.JobRegisterRequest
	// Submission is the job's source text, which is not kept and so not worth decoding.
	Submission skipped
	Diff       bool
	// Rest holds the job's own fields, if it comes without the outer key.
	Rest map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // This decoder has the option.
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// readSubmission returns a submission whose job is in the namespace that the request means.
func (r *request) readSubmission() (*submission, error) {
	body, err := r.body()
	if err != nil {
		return nil, err
	}
	s, err := decodeSubmission(body)
	if err != nil {
		return nil, badBody(err)
	}
	if id := *cmp.Or(s.Job.ID, new("")); r.name != "" && id != r.name {
		return nil, invalid("the path names job %.256q, but the job in the body has another ID, %.256q: give the same ID in both", r.name, id)
	}
	// Nomad's order of precedence.
	if namespace := cmp.Or(r.param("namespace"), s.Namespace); namespace != "" {
		s.Job.Namespace = &namespace
	}
	return s, nil
}

func decodeSubmission(body []byte) (*submission, error) {
	if jobspec.CheckJSONSize(body, nil) != nil {
		// The source text does not count against the job's size.
		var large struct{ Submission jsontext.Value }
		if err := strictjson.UnmarshalKnown(body, &large); err != nil {
			return nil, err
		}
		if err := jobspec.CheckJSONSize(body, large.Submission); err != nil {
			return nil, err
		}
	}
	s := new(submission)
	if err := strictjson.UnmarshalForeign(body, s); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Rest)) {
		switch {
		case strictjson.IsEmpty(s.Rest[name]):
		case s.Job != nil:
			return nil, fmt.Errorf("unknown field %.80q", name)
		case strings.EqualFold(name, "TaskGroups"):
			bare := new(nomad.Job)
			return &submission{JobRegisterRequest: nomad.JobRegisterRequest{Job: bare}}, strictjson.UnmarshalForeign(body, bare)
		}
	}
	if s.Job == nil {
		return nil, invalid(`the request's body has no job: send {"Job": {...}}, as "usher job run -output" prints it`)
	}
	return s, nil
}

func (s *submissions) registerJob(r *request) (any, error) {
	body, err := r.readSubmission()
	if err != nil {
		return nil, err
	}
	r.entry.Namespace, r.entry.Job, r.entry.Queue = orElse(body.Job.Namespace, state.DefaultNamespace), orElse(body.Job.ID, ""), orElse(body.Job.NodePool, defaultQueue)
	if err := r.checkQueueOf(body.Job); err != nil {
		return nil, err
	}
	if body.PreserveCounts || body.PreserveResources {
		return nil, invalid("usher does not scale jobs, so it has no counts or resources to preserve: leave out -preserve-counts and -preserve-resources")
	}
	registration := leader.Registration{Job: body.Job, Held: r.flag("hold"), RequestID: r.id()}
	if body.EnforceIndex {
		registration.CheckIndex = &body.JobModifyIndex
	}
	result, err := s.server.Register(r.Context(), registration)
	if err != nil {
		return nil, err
	}
	r.setIndex(result.Index)
	answer := &nomad.JobRegisterResponse{
		EvalID: result.EvaluationId, JobModifyIndex: result.Version, Warnings: strings.Join(result.Warnings, "\n"),
		QueryMeta: nomad.QueryMeta{LastIndex: result.Index},
	}
	if result.EvaluationId != "" {
		answer.EvalCreateIndex = result.Index
	}
	return answer, nil
}

// checkQueueOf comes before a job's own checks, whose faults tell of other queues and their allocators.
func (r *request) checkQueueOf(job *nomad.Job) error {
	return r.caller().CheckQueue(orElse(job.NodePool, defaultQueue))
}

func orElse(text *string, otherwise string) string {
	if text == nil {
		return otherwise
	}
	return cmp.Or(*text, otherwise)
}
