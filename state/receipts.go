package state

import (
	"maps"
	"slices"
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

func (r *Receipt) answer() (*Result, error) {
	if r.Refusal != Refusal_REFUSAL_NONE {
		return nil, r.Refusal.with(r.Message)
	}
	return r.Result, nil
}

// childrenPerReceipt is how many children of a batch take the memory of one plain receipt.
const childrenPerReceipt = 8

// weight is what a receipt counts for against minReceipts and maxReceipts.
func (r *Receipt) weight() int {
	batch := r.Result.GetBatch()
	return 1 + len(batch.GetJobIds())/childrenPerReceipt + len(batch.GetRemarks())
}

// keptReceipt is a receipt in half the memory, as one object.
type keptReceipt struct {
	// text is the request's ID, and then the rest encoded.
	text           string
	idSize, weight int32
	issuedAt       int64
}

func (r keptReceipt) requestID() string { return r.text[:r.idSize] }

func (r keptReceipt) encoded() string { return r.text[r.idSize:] }

func decodeReceipt(requestID, encoded string) *Receipt {
	receipt := &Receipt{RequestId: requestID}
	must(receipt.UnmarshalVT([]byte(encoded)))
	return receipt
}

func (s *Store) keepReceipt(tx *transaction, receipt *Receipt) {
	rest := copyOf(receipt)
	rest.RequestId = ""
	encoded, err := rest.MarshalVT()
	must(err)
	kept := keptReceipt{receipt.RequestId + string(encoded), int32(len(receipt.RequestId)), int32(receipt.weight()), receipt.IssuedAt}
	tx.receipts, tx.receiptsWeight = append(tx.receipts, kept), tx.receiptsWeight+int(kept.weight)
	s.results[kept.requestID()] = kept.encoded()
}

func (s *Store) remember(tx *transaction, requestID string, result *Result, err error) {
	receipt := &Receipt{RequestId: requestID, IssuedAt: tx.now(), Result: result}
	if err != nil {
		receipt.Refusal, receipt.Message = refusalOf(err), err.Error()
	}
	s.keepReceipt(tx, receipt)
}

func (v *View) receiptsExpired(now int64) bool {
	return v.receiptsWeight > maxReceipts || v.receiptsWeight > minReceipts && v.receipts[0].issuedAt < now-ReceiptLifetime.Milliseconds()
}

func (s *Store) expireReceipts(tx *transaction) {
	for tx.receiptsExpired(tx.now()) {
		delete(s.results, tx.receipts[0].requestID())
		weight := int(tx.receipts[0].weight)
		tx.receipts, tx.receiptsWeight, s.expiredWeight = tx.receipts[1:], tx.receiptsWeight-weight, s.expiredWeight+weight
	}
	// Cutting a list from the front frees nothing.
	if s.expiredWeight > tx.receiptsWeight {
		tx.receipts, s.results, s.expiredWeight = slices.Clone(tx.receipts), maps.Collect(maps.All(s.results)), 0
	}
}
