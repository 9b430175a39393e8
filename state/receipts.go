package state

import (
	"errors"
	"time"
)

// ReceiptLifetime is how long, in queue time, a request's ID is remembered.
// A retry must come sooner than this.
const ReceiptLifetime = 2 * time.Minute

const (
	// minReceipts are kept whatever their age, so that a new leader whose clock
	// is ahead does not expire those of the requests caught by its election.
	minReceipts = 4096
	// maxReceipts bounds their memory under a flood. Few writes can come between
	// a request and its retry, since what causes a retry also stops the writing.
	maxReceipts = 100_000
)

var refusalKinds = map[Receipt_Refusal]error{
	Receipt_INVALID: ErrInvalid, Receipt_NOT_FOUND: ErrNotFound, Receipt_CONFLICT: ErrConflict, Receipt_LIMIT: ErrLimit,
	Receipt_DENIED: ErrDenied,
}

func (r *Receipt) answer() (*Result, error) {
	if r.Refusal != Receipt_NONE {
		return nil, refusal{refusalKinds[r.Refusal], r.Message}
	}
	return r.Result, nil
}

func (s *Store) remember(tx *transaction, requestID string, result *Result, err error) {
	receipt := &Receipt{RequestId: requestID, IssuedAt: tx.now(), Result: result}
	if err != nil {
		for code, kind := range refusalKinds {
			if errors.Is(err, kind) {
				receipt.Refusal, receipt.Message = code, err.Error()
			}
		}
	}
	tx.receipts = append(tx.receipts, receipt)
	s.results[requestID] = receipt
}

func (s *Store) expireReceipts(tx *transaction) {
	oldest := tx.now() - ReceiptLifetime.Milliseconds()
	for len(tx.receipts) > maxReceipts || len(tx.receipts) > minReceipts && tx.receipts[0].IssuedAt < oldest {
		delete(s.results, tx.receipts[0].RequestId)
		tx.receipts = tx.receipts[1:]
	}
}
