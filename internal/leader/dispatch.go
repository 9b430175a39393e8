package leader

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

// One entry of a batch holds up every other write while it is applied, and a large one delays heartbeats.
const (
	childrenPerEntry = 500
	bytesPerEntry    = 256 << 10
)

// Dispatch creates a child of a parameterized job.
func (s *Server) Dispatch(ctx context.Context, parent state.JobID, asked api.Dispatch, requestID string) (*state.Result, error) {
	child, err := s.newChild(parent, asked)
	if err != nil {
		return nil, err
	}
	format, err := s.checkChildAccount(ctx, parent)
	if err != nil {
		return nil, err
	}
	child.Namespace, child.ParentId = parent.Namespace, parent.ID
	return s.Commit(ctx, &state.Command{Format: format, RequestId: requestID, Action: &state.Command_DispatchJob{DispatchJob: child}})
}

// DispatchBatch creates many children, in order, and returns what became of each
// and the index of the last write. After an error that may pass, some may
// exist: a repeat under the same request ID makes only the rest.
func (s *Server) DispatchBatch(ctx context.Context, parent state.JobID, asked []api.Dispatch, requestID string) (children []state.Dispatched, index uint64, err error) {
	format, err := s.checkChildAccount(ctx, parent)
	if err != nil {
		return nil, 0, err
	}
	children = make([]state.Dispatched, 0, len(asked))
	for len(children) < len(asked) {
		first := len(children)
		batch, positions := &state.DispatchBatch{Namespace: parent.Namespace, ParentId: parent.ID}, []int(nil)
		for size := 0; len(children) < len(asked) && len(positions) < childrenPerEntry && size < bytesPerEntry; {
			child, err := s.newChild(parent, asked[len(children)])
			if err == nil {
				batch.Children, positions = append(batch.Children, child), append(positions, len(children))
				size += child.SizeVT()
			}
			children = append(children, state.Dispatched{Err: err})
		}
		command := &state.Command{Format: format, Action: &state.Command_DispatchBatch{DispatchBatch: batch}}
		if requestID != "" {
			command.RequestId = fmt.Sprint(requestID, "/", first)
		}
		result, err := s.Commit(ctx, command)
		made := result.GetBatch().Children()
		if err == nil && len(made) != len(positions) {
			err = refuse(state.ErrConflict, "the request's ID was used for another request: give each its own")
		}
		if err != nil && (first == 0 || !state.Refused(err)) {
			return children[:first], index, err
		}
		// A refusal partway, as when the parent is purged, must not hide the children that were made.
		for i, position := range positions {
			if children[position].Err = err; err == nil {
				children[position] = made[i]
			}
		}
		index = max(index, result.GetIndex())
	}
	return children, index, nil
}

// newChild checks what can be checked without the parent.
func (s *Server) newChild(parent state.JobID, asked api.Dispatch) (*state.DispatchJob, error) {
	if err := jobspec.CheckDispatch(asked); err != nil {
		return nil, invalid(err)
	}
	return &state.DispatchJob{
		Id:       childID(parent.ID, asked.IdPrefixTemplate, s.clock.Wall().Unix(), s.dispatchSuffix.Add(1)),
		Priority: int32(asked.Priority),
		Dispatch: &state.Dispatch{Meta: state.Pairs(asked.Meta), Payload: asked.Payload, IdempotencyToken: asked.IdempotencyToken, Batch: asked.Batch},
	}, nil
}

// childID names a child as Nomad would, PARENT/dispatch-[PREFIX-]SECONDS-SUFFIX, in one allocation.
func childID(parent, prefix string, seconds int64, suffix uint32) string {
	id := append(append(make([]byte, 0, 128), parent...), "/dispatch-"...)
	if prefix != "" {
		id = append(append(id, prefix...), '-')
	}
	id = append(strconv.AppendInt(id, seconds, 10), '-')
	return string(hex.AppendEncode(id, binary.BigEndian.AppendUint32(make([]byte, 0, 4), suffix)))
}
