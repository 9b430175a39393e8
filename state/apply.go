package state

// Apply applies one command as the log's entry number index.
func (s *Store) Apply(index uint64, command *Command) (*Result, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	tx := s.begin()
	result, err := s.apply(tx, index, command)
	s.commit(tx)
	return result, err
}

func (s *Store) apply(tx *transaction, index uint64, command *Command) (*Result, error) {
	if command.Format > Format || command.Action == nil {
		return nil, refuse(ErrFormat, "log entry %d has format %d or a command that this build, of format %d, does not know: upgrade this server",
			index, command.Format, Format)
	}
	tx.header.Index = index
	tx.header.Format = max(tx.header.Format, command.Format)
	tx.header.AppliedAt = max(tx.header.AppliedAt, command.IssuedAt)
	tx.wall = command.IssueTime

	if receipt := s.results[command.RequestId]; receipt != nil {
		return receipt.answer()
	}
	result, err := command.Action.(action).apply(tx)
	if err == nil {
		result.Index = index
	}
	if command.RequestId != "" {
		s.remember(tx, command.RequestId, result, err)
	}
	s.expireReceipts(tx)
	return result, err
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
