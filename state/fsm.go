package state

import (
	"errors"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/state/message"
)

// FSM applies raft's entries to a Store; snapshots are its server's affair. The response to an entry is its *Result or its error.
type FSM struct {
	Store *Store
	// Halt is told of an entry that this build cannot apply, and must not
	// return: skipping the entry would part this server from the others.
	Halt func(error)
}

// ApplyBatch is as raft.BatchingFSM asks.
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
