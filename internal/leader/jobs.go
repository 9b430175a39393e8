package leader

import (
	"cmp"
	"context"
	"errors"
	"slices"

	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/plugins/allocator"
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
	command, warnings, err := s.Compile(ctx, registration)
	if err != nil {
		return nil, err
	}
	result, err := s.Commit(ctx, command)
	if err != nil || len(warnings) == 0 {
		return result, err
	}
	// The state keeps the result as the request's receipt.
	result = proto.CloneOf(result)
	result.Warnings = slices.Concat(warnings, result.Warnings)
	return result, nil
}

// Compile checks a job, and that its queue's allocator can run it, and returns the command that registers it.
func (s *Server) Compile(ctx context.Context, registration Registration) (command *state.Command, warnings []string, err error) {
	if registration.Job == nil {
		return nil, nil, refuse(state.ErrInvalid, "the request holds no job")
	}
	compiled, err := jobspec.Consume(registration.Job)
	if err != nil {
		return nil, nil, invalid(err)
	}
	_, capabilities, err := s.checkAllocator(ctx, compiled)
	if err := cmp.Or(err, s.checkReceiver(compiled.Spec.Notify.GetReceiver())); err != nil {
		return nil, nil, err
	}
	view, caller := s.store.View(), Caller(ctx)
	format, err := checkAccount(caller.OwnerOfUpdate(view.Job(compiled.Namespace, compiled.ID)), compiled.Spec.Queue, capabilities)
	if err != nil {
		return nil, nil, err
	}
	followBatches(view, caller, compiled.Namespace, compiled.Spec.Dependencies)
	register := &state.RegisterJob{
		Namespace: compiled.Namespace, Id: compiled.ID, Spec: compiled.Spec, Held: registration.Held, CheckIndex: registration.CheckIndex,
		Private: compiled.Private, Work: compiled.Work, Endings: view.Endings(compiled.Namespace, compiled.ID, compiled.Spec, caller.Reaches),
	}
	if register.Endings != nil || compiled.Spec.Format() == state.FormatOfOwners {
		format = state.FormatOfOwners
	}
	return &state.Command{Format: format, RequestId: registration.RequestID, Action: &state.Command_RegisterJob{RegisterJob: register}}, compiled.Warnings, nil
}

// checkAllocator refuses what the queue's allocator cannot run, and returns its name and what it can.
func (s *Server) checkAllocator(ctx context.Context, compiled *jobspec.Compiled) (string, *allocator.Capabilities, error) {
	q, err := s.queue(ctx, compiled.Spec.Queue)
	if errors.Is(err, state.ErrNotFound) {
		return "", nil, refuse(state.ErrInvalid, "job %q picks its queue with node_pool: %v", compiled.ID, err)
	} else if err != nil {
		return "", nil, err
	}
	name, capabilities, err := q.runner.capabilities(ctx)
	if err != nil {
		return "", nil, err
	}
	if err := errors.Join(compiled.Check(name, capabilities), compiled.CheckStreams(name, capabilities)); err != nil {
		return "", nil, invalid(err)
	}
	if !capabilities.GetReportsDevices() {
		compiled.LeaveDevicesUncounted()
	}
	return name, capabilities, nil
}

// DryRun applies a command to a copy of the state, as Commit would to the state itself.
func (s *Server) DryRun(ctx context.Context, command *state.Command) (before, after *state.View, result *state.Result, err error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	l.stamp(ctx, command)
	return s.store.DryRun(command)
}
