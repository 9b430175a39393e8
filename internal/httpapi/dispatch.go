package httpapi

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// dispatchAnswer adds what Nomad has no field for, such as that the priority was bounded.
type dispatchAnswer struct {
	nomad.JobDispatchResponse
	Warnings string `json:",omitempty"`
}

func (s *submissions) dispatchJob(r *request) (any, error) {
	var body struct {
		nomad.JobDispatchRequest
		nomad.WriteRequest
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.JobID != "" && body.JobID != r.name {
		return nil, invalid("the path names job %q, but the body names %q", r.name, body.JobID)
	}
	namespace := cmp.Or(r.param("namespace"), body.Namespace, state.DefaultNamespace)
	result, err := s.server.Dispatch(r.Context(), state.JobID{Namespace: namespace, ID: r.name}, api.Dispatch{
		Meta: body.Meta, Payload: body.Payload, Priority: body.Priority,
		IdempotencyToken: r.param("idempotency_token"), IdPrefixTemplate: body.IdPrefixTemplate,
	}, r.id())
	r.entry.Namespace, r.entry.Job = namespace, result.GetJobId()
	if err != nil {
		return nil, err
	}
	r.setIndex(result.Index)
	return &dispatchAnswer{
		nomad.JobDispatchResponse{DispatchedJobID: result.JobId, EvalID: result.EvaluationId, EvalCreateIndex: result.Index, JobCreateIndex: result.Version},
		strings.Join(result.Warnings, "\n"),
	}, nil
}

// maxBatch bounds the jobs of one request. A client sends a longer list in parts.
const maxBatch = 10_000

// boundedJobs stops decoding at the limit: three bytes can ask for a job, which takes far more to hold.
type boundedJobs []api.Dispatch

var (
	errNoList       = invalid(`Jobs must be a list: send {"Jobs": [{"Meta": {...}}, ...]}`)
	errBatchTooLong = refuse(http.StatusRequestEntityTooLarge, "the batch is over the limit of %d jobs: send it in parts", maxBatch)
)

func (jobs *boundedJobs) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if start, _ := decoder.ReadToken(); start.Kind() != '[' {
		return errNoList
	}
	for decoder.PeekKind() != ']' {
		if len(*jobs) == maxBatch {
			return errBatchTooLong
		}
		*jobs = append(*jobs, api.Dispatch{})
		if err := jsonv2.UnmarshalDecode(decoder, &(*jobs)[len(*jobs)-1]); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func (s *submissions) dispatchBatch(r *request) (any, error) {
	done, err := s.awaitRoomForBatch(r)
	if err != nil {
		return nil, err
	}
	defer done()
	var batch struct{ Jobs boundedJobs }
	if err := r.decode(&batch); err != nil {
		return nil, err
	}
	if len(batch.Jobs) == 0 {
		return nil, invalid(`the batch has no jobs: send {"Jobs": [{"Meta": {...}}, ...]}`)
	}
	children, index, err := s.server.DispatchBatch(r.Context(), state.JobID{Namespace: r.namespace(), ID: r.name}, batch.Jobs, r.id())
	answer, accepted := &api.DispatchBatchResult{Results: make([]api.DispatchResult, len(children))}, 0
	for i, child := range children {
		if child.Err != nil {
			answer.Results[i] = api.DispatchResult{Error: child.Err.Error(), Status: statusOf(child.Err)}
			continue
		}
		answer.Results[i] = api.DispatchResult{DispatchedJobID: child.JobID, EvalID: child.EvaluationID, Warnings: strings.Join(child.Warnings, "\n")}
		accepted++
	}
	r.entry.Detail = fmt.Sprintf("%d of %d jobs", accepted, len(batch.Jobs))
	if err != nil {
		return nil, err
	}
	r.setIndex(index)
	return answer, nil
}

func (s *submissions) forcePeriodic(r *request) (any, error) {
	result, err := r.commit(s.server, &state.Command{Action: &state.Command_LaunchPeriodic{LaunchPeriodic: &state.LaunchPeriodic{
		Namespace: r.namespace(), ParentId: r.name, LaunchTime: time.Now().UnixNano(), Force: true,
	}}})
	r.entry.Job = result.GetJobId()
	if err != nil {
		return nil, err
	}
	return struct {
		EvalID          string
		EvalCreateIndex uint64
		LaunchedJobID   string
	}{result.EvaluationId, result.Index, result.JobId}, nil
}

// awaitRoomForBatch comes before a batch is decoded, and so goes by the most jobs that its body could hold.
func (s *submissions) awaitRoomForBatch(r *request) (done func(), err error) {
	jobs := min(r.ContentLength/int64(len("{},"))+1, maxBatch)
	if err := s.load.batched.Acquire(r.Context(), jobs); err != nil {
		return nil, err
	}
	return func() { s.load.batched.Release(jobs) }, nil
}
