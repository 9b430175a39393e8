package server

import (
	"context"
	"errors"
	"slices"

	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

// Registration asks for a job to be created or updated.
type Registration struct {
	// Job is used up.
	Job  *nomad.Job
	Held bool
	// CheckIndex, if set, must equal the job's spec index; 0 means that there is no such job.
	CheckIndex *uint64
	RequestID  string
}

// Register compiles a job, checks that its queue's allocator can run it, and commits it.
func (s *Server) Register(ctx context.Context, registration Registration) (*state.Result, error) {
	compiled, err := s.Compile(ctx, registration.Job)
	if err != nil {
		return nil, err
	}
	result, err := s.Commit(ctx, &state.Command{
		RequestId: registration.RequestID,
		Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{
			Namespace: compiled.Namespace, Id: compiled.ID, Spec: compiled.Spec,
			Held: registration.Held, CheckIndex: registration.CheckIndex,
		}},
	})
	if err != nil || len(compiled.Warnings) == 0 {
		return result, err
	}
	// The state keeps the result as the request's receipt.
	result = proto.CloneOf(result)
	result.Warnings = slices.Concat(compiled.Warnings, result.Warnings)
	return result, nil
}

// Compile checks a job, and that its queue's allocator can run it. It changes no state, but uses up the job.
func (s *Server) Compile(ctx context.Context, job *nomad.Job) (*jobspec.Compiled, error) {
	if job == nil {
		return nil, refuse(state.ErrInvalid, "the request holds no job")
	}
	compiled, err := jobspec.Consume(job)
	if err != nil {
		return nil, invalid(err)
	}
	q, err := s.queue(ctx, compiled.Spec.Queue)
	if errors.Is(err, state.ErrNotFound) {
		return nil, refuse(state.ErrInvalid, "job %q picks its queue with node_pool: %v", compiled.ID, err)
	} else if err != nil {
		return nil, err
	}
	name, capabilities, err := q.runner.capabilities(ctx)
	if err != nil {
		return nil, err
	}
	if err := compiled.Check(name, capabilities); err != nil {
		return nil, invalid(err)
	}
	return compiled, nil
}
