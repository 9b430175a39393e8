package state

import (
	"errors"
	"io"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/state/message"
)

// FSM lets raft drive a Store. The response to an entry is its *Result or its error.
type FSM struct {
	Store *Store
	// Halt is told of an entry that this build cannot apply, and must not
	// return: skipping the entry would part this server from the others.
	Halt func(error)
}

var _ raft.BatchingFSM = FSM{}

// Apply implements raft.FSM.
func (f FSM) Apply(entry *raft.Log) any { return f.ApplyBatch([]*raft.Log{entry})[0] }

// ApplyBatch implements raft.BatchingFSM.
func (f FSM) ApplyBatch(entries []*raft.Log) []any {
	responses := make([]any, 0, len(entries))
	for len(responses) < len(entries) {
		var err error
		f.Store.Batch(func(batch Batch) {
			for err == nil && len(responses) < len(entries) && !batch.tx.txn.full() {
				var response any
				response, err = applyEntry(batch, entries[len(responses)])
				responses = append(responses, response)
			}
		})
		if err != nil {
			if f.Halt != nil {
				f.Halt(err)
			}
			panic(err)
		}
	}
	return responses
}

// applyEntry's own error is one that must halt the server. A refusal is a response.
func applyEntry(batch Batch, entry *raft.Log) (response any, err error) {
	if entry.Type != raft.LogCommand {
		return nil, nil
	}
	command := new(Command)
	if err := command.UnmarshalVT(entry.Data); err != nil {
		return nil, Refuse(ErrFormat, message.BadEntry, entry.Index, err)
	}
	result, err := batch.Apply(entry.Index, command)
	switch {
	case errors.Is(err, ErrFormat):
		return nil, err
	case err != nil:
		return err, nil
	}
	return result, nil
}

// Snapshot implements raft.FSM. It only takes a view; the encoding runs beside later writes.
func (f FSM) Snapshot() (raft.FSMSnapshot, error) { return snapshot{f.Store.View()}, nil }

// Restore implements raft.FSM.
func (f FSM) Restore(source io.ReadCloser) error { return f.Store.Restore(source) }

type snapshot struct{ view *View }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.view.Save(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
