package leader

import (
	"context"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// Logs copies a task's output to out. It sets the request's Details.
func (s *Server) Logs(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	allocation := s.store.View().Allocation(request.AllocationId)
	if allocation == nil {
		return refuse(state.ErrNotFound, "allocation %q not found: give its whole ID", request.AllocationId)
	}
	q, err := s.queue(ctx, allocation.Queue)
	if err != nil {
		return err
	}
	e, err := q.runner.await(ctx, relaunchPatience, func(e engine) bool { return e.serving != nil })
	if err != nil {
		return err
	}
	request.Details = state.Map(allocation.Status.GetDetails())
	switch err := e.serving.Logs(ctx, request, out); status.Code(err) {
	case codes.NotFound:
		return refusal{state.ErrNotFound, err}
	case codes.InvalidArgument:
		return invalid(err)
	case codes.Unavailable, codes.Canceled:
		return refuse(ErrUnavailable, "the allocator of queue %q stopped sending logs: %v; ask again", allocation.Queue, err)
	default:
		return err
	}
}
