package state

import (
	"time"
)

// ReceiptLifetime is how long, in queue time, a request's ID is remembered.
// A retry must come sooner than this.
const ReceiptLifetime = 2 * time.Minute

// maxReceipts bounds their memory under a flood. Few writes can come between a
// request and its retry, since what causes a retry also stops the writing.
const maxReceipts = 100_000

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

	// Looking comes before expiring, so that a retry finds its receipt even
	// when queue time has leapt ahead under a new leader.
	if receipt := s.results[command.RequestId]; receipt != nil {
		return receipt.Result, nil
	}
	result, err := command.Action.(action).apply(tx)
	if err != nil {
		return nil, err
	}
	result.Index = index
	if command.RequestId != "" {
		receipt := &Receipt{RequestId: command.RequestId, IssuedAt: tx.now(), Result: result}
		tx.receipts = append(tx.receipts, receipt)
		s.results[receipt.RequestId] = receipt
	}
	s.expireReceipts(tx)
	return result, nil
}

// action is implemented by each kind of command, in the file named after it.
type action interface {
	apply(tx *transaction) (*Result, error)
}

// minReceipts are kept whatever their age, so that a new leader whose clock is
// ahead does not expire the receipts of requests caught by its election.
const minReceipts = 4096

func (s *Store) expireReceipts(tx *transaction) {
	oldest := tx.now() - ReceiptLifetime.Milliseconds()
	for len(tx.receipts) > maxReceipts || len(tx.receipts) > minReceipts && tx.receipts[0].IssuedAt < oldest {
		delete(s.results, tx.receipts[0].RequestId)
		tx.receipts = tx.receipts[1:]
	}
}

func (c *Command_SetIdentity) apply(tx *transaction) (*Result, error) {
	if tx.header.ClusterId == "" {
		tx.header.ClusterId = c.SetIdentity.ClusterId
	}
	tx.header.Epoch = max(tx.header.Epoch, c.SetIdentity.Epoch)
	return &Result{Version: tx.header.Epoch}, nil
}
