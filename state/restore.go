package state

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/usher/usher/state/message"
)

// Restore replaces the whole state with a snapshot's. A snapshot that is
// damaged or too new is refused, and changes nothing.
func (s *Store) Restore(from io.Reader) error { return s.RestoreFrames(Frames(from)) }

// RestoreFrames is Restore for a caller that runs Frames itself, as on another processor.
func (s *Store) RestoreFrames(frames iter.Seq2[*Frame, error]) error {
	loaded, err := load(frames)
	if errors.Is(err, ErrFormat) {
		return err
	} else if err != nil {
		return fmt.Errorf("the snapshot cannot be read: %w", err)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	s.published.Lock()
	defer s.published.Unlock()

	close(s.view.replaced)
	s.db, s.results, s.lookups = loaded.db, loaded.results, loaded.lookups
	s.publish(*loaded.view, Changes{Restored: true})
	return nil
}

var errNoHeader = errors.New("it has no header")

func load(frames iter.Seq2[*Frame, error]) (*Store, error) {
	s := newEmptyStore()
	l := loader{transaction: s.begin(), results: s.results}
	l.txn.written = nil // Loading reads nothing back.
	headed := false
	for frame, err := range frames {
		switch {
		case err != nil:
		case headed:
			err = l.add(frame)
		default:
			headed, err = true, l.setHeader(frame.GetHeader())
		}
		if err != nil {
			return nil, err
		}
	}
	if !headed {
		return nil, errNoHeader
	}
	l.allocationIDs, l.evaluationIDs = indexOf(l.allocations), indexOf(l.evaluations)
	s.commit(l.transaction)
	return s, nil
}

type loader struct {
	*transaction
	results map[string]*Receipt
	shared  []*Spec
	// These are indexed at the end, all at once.
	allocations []idEntry[*Allocation]
	evaluations []idEntry[*Evaluation]
}

func (l *loader) setHeader(header *Header) error {
	if header == nil {
		return errNoHeader
	}
	if header.Format > Format {
		return Refuse(ErrFormat, message.NewerSnapshot, header.Format, Format)
	}
	l.header = header
	return nil
}

func (l *loader) add(frame *Frame) error {
	switch item := frame.Item.(type) {
	case *Frame_Namespace:
		namespaces.put(l.txn, item.Namespace)
	case *Frame_Queue:
		if item.Queue.Config == nil {
			return errors.New("it has a queue with no config")
		}
		queues.put(l.txn, item.Queue)
	case *Frame_Checkpoint:
		checkpoints.put(l.txn, item.Checkpoint)
	case *Frame_LedgerPage:
		ledger.put(l.txn, item.LedgerPage)
	case *Frame_Tenant:
		if Tenant_Part_name[int32(item.Tenant.Part)] == "" {
			return errors.New("it has a tenant's row of an unknown kind")
		}
		tenants.put(l.txn, item.Tenant)
		l.countTenant(item.Tenant, +1)
	case *Frame_RunTimes:
		if slices.ContainsFunc(item.RunTimes.Kinds, func(k *RunTimes_Kind) bool {
			return len(k.RunMs) == 0 || RunTimes_Likeness_name[int32(k.Likeness)] == ""
		}) {
			return errors.New("it has run times of an unknown kind")
		}
		runTimes.put(l.txn, item.RunTimes)
		l.runTimeRows++
	case *Frame_Token:
		if len(item.Token.Hash) == 0 {
			return errors.New("it has a token with no secret")
		}
		tokens.put(l.txn, item.Token)
	case *Frame_Job:
		return l.addJob(item.Job, int(frame.SharedSpec))
	case *Frame_ChildBatch:
		childBatches.put(l.txn, item.ChildBatch)
	case *Frame_Notification:
		l.putNotification(item.Notification)
	case *Frame_Allocation:
		item.Allocation.Owner = l.interner.sharedOwner(item.Allocation.Owner)
		allocations.put(l.txn, item.Allocation)
		l.allocations = append(l.allocations, entryOf(item.Allocation))
	case *Frame_Evaluation:
		evaluations.put(l.txn, item.Evaluation)
		l.evaluations = append(l.evaluations, entryOf(item.Evaluation))
	case *Frame_Record:
		l.records = append(l.records, item.Record)
		return new(Record).UnmarshalVT(item.Record)
	case *Frame_Receipt:
		l.addReceipt(item.Receipt)
		l.results[item.Receipt.RequestId] = item.Receipt
	default:
		return errors.New("it has an item of an unknown kind")
	}
	return nil
}

func (l *loader) addJob(job *Job, shared int) error {
	if shared == len(l.shared)+1 {
		l.shared = append(l.shared, job.Spec)
	} else if shared > 0 && shared <= len(l.shared) {
		job.Spec = l.shared[shared-1]
	}
	if job.Spec == nil || !job.IsParent() && len(job.Progress) != len(job.Spec.Groups) {
		return fmt.Errorf("job %q does not match its spec", job.Id)
	}
	l.interner.share(job)
	if job.Evaluation != nil {
		job.Evaluation.Namespace, job.Evaluation.JobId = job.Namespace, job.Id // One copy of each is enough.
		l.evaluations = append(l.evaluations, entryOf(job.Evaluation))
	}
	for i, progress := range job.Progress {
		if progress.EqualVT(untouched) {
			job.Progress[i] = untouched
		}
	}
	jobs.put(l.txn, job)
	l.idempotency.note(nil, job)
	l.countHoldings(nil, job)
	l.dependents.note(nil, job)
	return nil
}
