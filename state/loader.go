package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/usher/usher/state/message"
)

// loader fills an empty store from a snapshot's frames.
type loader struct {
	*transaction
	store  *Store
	open   OpenArchive
	shared []*Spec
	// These two are set for an increment.
	rest          *Archived
	archivedSpecs []*ArchivedSpec
	// batch is on its way to the archive. Without one, rows go to go-memdb.
	batch *archiveBatch
	// begun is set from the frame after the header.
	begun bool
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
	l.header, l.firstHotRecord = header, header.RecordsDropped
	return nil
}

// begin takes the frame after the header, which says whether this is an increment.
func (l *loader) begin(frame *Frame) error {
	l.begun, l.rest = true, frame.GetArchived()
	switch {
	case l.rest != nil && (l.open == nil || l.rest.Files == nil):
		return ErrIncrement
	case l.rest != nil:
		l.firstHotRecord = l.rest.FirstRecord
		return nil
	case l.open != nil:
		archive, err := l.open(nil)
		if err != nil {
			return err
		}
		if l.store.archiver = newArchiver(archive); l.header.Format >= FormatOfArchive {
			l.batch = l.store.archiver.newBatch()
		}
	}
	return l.add(frame)
}

func (l *loader) finish() error {
	l.allocationIDs, l.evaluationIDs = indexOf(l.allocations), indexOf(l.evaluations)
	if l.batch != nil {
		l.writeBatch()
	} else if l.rest != nil {
		archive, err := l.open(l.rest.Files)
		if err != nil {
			return err
		}
		l.store.archiver = newArchiver(archive)
		for _, shared := range l.archivedSpecs {
			l.store.archiver.specs.add(shared)
			l.specUsers[shared.Spec] += shared.Users
		}
		l.archived = l.store.archiver.loadPages()
		l.jobDataBytes, l.finishedDataBytes, l.unfinished = l.rest.JobDataBytes, l.rest.FinishedDataBytes, unfinished{}
		for _, queue := range l.rest.Unfinished {
			l.unfinished[queue.Name] = int32(queue.Count)
		}
	}
	return nil
}

func (l *loader) writeBatch() {
	l.archived, l.batch = l.store.archiver.write(l.batch), l.store.archiver.newBatch()
}

// load puts a row where it belongs, and reports whether that is go-memdb.
func (t *tiered[Row]) load(l *loader, row *Row) (hot bool) {
	if hot = l.batch == nil || t.place(row) == notArchived; hot {
		t.hot.put(l.txn, row)
	} else {
		rowOf[Row]{t, row}.addTo(l.batch)
	}
	return hot
}

func (l *loader) add(frame *Frame) error {
	if !l.begun {
		return l.begin(frame)
	} else if l.batch != nil && l.batch.full() {
		l.writeBatch()
	}
	switch item := frame.Item.(type) {
	case *Frame_ArchivedSpec:
		if l.rest == nil || item.ArchivedSpec.Spec == nil {
			return errors.New("it has a spec that nothing can share")
		}
		l.archivedSpecs, l.shared = append(l.archivedSpecs, item.ArchivedSpec), append(l.shared, item.ArchivedSpec.Spec)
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
		ledger.load(l, item.LedgerPage)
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
		childBatches.load(l, item.ChildBatch)
	case *Frame_Notification:
		l.putNotification(item.Notification)
	case *Frame_Allocation:
		item.Allocation.Owner = l.interner.sharedOwner(item.Allocation.Owner)
		if allocations.load(l, item.Allocation) {
			l.allocations = append(l.allocations, entryOf(item.Allocation))
		}
	case *Frame_Evaluation:
		if evaluations.load(l, item.Evaluation) {
			l.evaluations = append(l.evaluations, entryOf(item.Evaluation))
		}
	case *Frame_Record:
		return l.addRecord(item.Record)
	case *Frame_Receipt:
		l.store.keepReceipt(l.transaction, item.Receipt)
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
	l.countHoldings(nil, job)
	if !jobs.load(l, job) {
		return nil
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
	l.idempotency.note(nil, job)
	l.dependents.note(nil, job)
	return nil
}

func (l *loader) addRecord(encoded []byte) error {
	if err := new(Record).UnmarshalVT(encoded); err != nil {
		return err
	} else if l.batch == nil {
		l.records = append(l.records, encoded)
	} else {
		l.batch.addRecord(l.firstHotRecord, encoded)
		l.firstHotRecord++
	}
	return nil
}
