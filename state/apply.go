package state

import "github.com/usher/usher/state/message"

// Apply applies one command as the log's entry number index.
func (s *Store) Apply(index uint64, command *Command) (result *Result, err error) {
	s.Batch(func(batch Batch) { result, err = batch.Apply(index, command) })
	return result, err
}

// Batch calls write with a transaction, and commits it. go-memdb applies many
// commands in one far faster than one by one.
func (s *Store) Batch(write func(Batch)) {
	s.writing.Lock()
	defer s.writing.Unlock()
	tx := s.begin()
	defer s.commit(tx)
	write(Batch{s, tx})
}

// Batch is a transaction that is open. Nobody else sees its writes until it commits.
type Batch struct {
	store *Store
	tx    *transaction
}

// Apply applies one command as the log's entry number index.
func (b Batch) Apply(index uint64, command *Command) (*Result, error) {
	return b.store.apply(b.tx, index, command)
}

// View returns the state with the batch's writes. Unlike any other view, it changes with the next Apply.
func (b Batch) View() *View { return &b.tx.View }

// TakeChanges returns what the batch has done since the last call. Subscribers will not hear of it.
func (b Batch) TakeChanges() *Changes {
	changes := b.tx.changes
	b.tx.changes, changes.Index, changes.View = Changes{}, b.tx.header.Index, b.View()
	return &changes
}

func (s *Store) apply(tx *transaction, index uint64, command *Command) (*Result, error) {
	if command.Format > Format || command.Action == nil {
		return nil, Refuse(ErrFormat, message.NewerEntry,
			index, command.Format, Format)
	}
	tx.header.Index = index
	tx.header.Format = max(tx.header.Format, command.Format)
	tx.header.AppliedAt = max(tx.header.AppliedAt, command.IssuedAt)
	tx.wall, tx.limits = command.IssueTime, command.Limits

	if encoded, repeated := s.results[command.RequestId]; repeated {
		return decodeReceipt(command.RequestId, encoded).answer()
	}
	result, err := s.run(tx, command)
	if err == nil {
		result.Index = index
	}
	if command.RequestId != "" {
		s.remember(tx, command.RequestId, result, err)
	}
	s.expireReceipts(tx)
	return result, err
}

func (s *Store) run(tx *transaction, command *Command) (*Result, error) {
	if err := s.authorize(tx, command); err != nil {
		return nil, err
	}
	defer tx.withdrawUnwanted()
	return command.Action.(action).apply(tx)
}

// action is implemented by each kind of command, in the file named after it.
type action interface {
	apply(tx *transaction) (*Result, error)
}

func (c *Command_SetIdentity) apply(tx *transaction) (*Result, error) {
	if tx.header.ClusterId == "" {
		tx.header.ClusterId = c.SetIdentity.ClusterId
	}
	tx.header.Epoch = max(tx.header.Epoch, c.SetIdentity.Epoch)
	return &Result{Version: tx.header.Epoch}, nil
}
