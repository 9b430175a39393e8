package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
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
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// smallSubmission is the size up to which a body is decoded in one pass: too small to need jobspec's limits on expansion.
const smallSubmission = 64 << 10

// readSubmission returns a submission whose job is in the namespace that the request means.
func (r *request) readSubmission() (*submission, error) {
	body, err := r.body()
	if err != nil {
		return nil, err
	}
	s := new(submission)
	if len(body) > smallSubmission || decodeQuickly(body, s) != nil || s.Job == nil {
		if s, err = decodeSubmissionSlowly(body); err != nil {
			return nil, err
		}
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

// decodeQuickly takes well under half of encoding/json's time, and is stricter: it
// refuses a field in the wrong letter case, or given twice. What it accepts, it reads the same.
func decodeQuickly(body []byte, into any) error {
	return jsonv2.Unmarshal(body, into, quickOptions)
}

var quickOptions = jsonv2.JoinOptions(
	jsonv2.RejectUnknownMembers(true),
	jsonv1.FormatDurationAsNano(true),
	// The integers in a driver's config must stay exact.
	jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *any) error {
		if decoder.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		number, err := decoder.ReadValue()
		*into = json.Number(number)
		return err
	})),
)

// decodeSubmissionSlowly leaves the job to jobspec, which knows the fields of other versions of Nomad and can say where a fault lies.
func decodeSubmissionSlowly(body []byte) (*submission, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, badJSON(body, err)
	}
	var wrapped json.RawMessage
	var bare, hasSource bool
	for name, value := range fields {
		switch {
		case jobspec.IsEmptyJSON(value):
		case strings.EqualFold(name, "Job"):
			wrapped = value
		case strings.EqualFold(name, "Submission"):
			hasSource = true
		default:
			bare = bare || strings.EqualFold(name, "TaskGroups")
			continue
		}
		delete(fields, name)
	}
	if wrapped == nil && !bare {
		return nil, invalid(`the request's body has no job: send {"Job": {...}}, as "usher job run -output" prints it`)
	}
	s := new(submission)
	if wrapped != nil {
		options, _ := json.Marshal(fields) // They have just been read as JSON.
		if err := decodeStrictly(options, s); err != nil {
			return nil, err
		}
		// The whole body gives the right line numbers, but the source must not count against the job's size.
		if hasSource {
			body = wrapped
		}
	}
	var err error
	if s.Job, err = jobspec.ParseJSON(body); err != nil {
		return nil, invalid("%v", err)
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
	return r.token.CheckQueue(orElse(job.NodePool, defaultQueue))
}

func orElse(text *string, otherwise string) string {
	if text == nil {
		return otherwise
	}
	return cmp.Or(*text, otherwise)
}
