package state

import (
	"bytes"
	"iter"
	"slices"
)

// record notes a job that has just finished. Records are held encoded and
// outside the tables, which makes each a fraction of the size of a row.
func (tx *transaction) record(job *Job) {
	if job.IsParent() {
		return
	}
	config := tx.Queue(job.Spec.Queue).Config
	record := &Record{
		Namespace: job.Namespace, JobId: job.Id, ParentId: job.ParentId, Sequence: job.Sequence,
		Queue: config.Name, Tenant: config.TenantOf(job), Priority: config.BasePriority(job),
		Gang: job.Spec.Gang, TimeLimitMs: config.LongestTimeLimit(job.Spec),
		SubmitTime: job.SubmitTime, StartTime: job.StartTime, FinishTime: tx.wall, FinishedAt: job.FinishedAt,
		Outcome: job.Outcome, Failure: job.Failure, Choice: job.Choice,
	}
	record.Count, record.CpuMhz, record.MemoryMb = job.Spec.Totals()
	encoded, err := record.MarshalVT()
	must(err)
	tx.records = append(tx.records, encoded)
}

// History yields the records of finished jobs, oldest first. Each has a
// number that stays its own; from skips the lower ones.
func (v *View) History(from uint64) iter.Seq2[uint64, *Record] {
	return func(yield func(uint64, *Record) bool) {
		dropped := v.header.RecordsDropped
		for i := max(from, dropped) - dropped; i < uint64(len(v.records)) && yield(dropped+i, decodeRecord(v.records[i])); i++ {
		}
	}
}

// HistoryEnd returns the number that the next record will get.
func (v *View) HistoryEnd() uint64 { return v.header.RecordsDropped + uint64(len(v.records)) }

// Record returns the latest record of a job, or nil.
func (v *View) Record(namespace, id string) *Record {
	// These two are a record's first fields, so nothing else need be decoded.
	start, err := (&Record{Namespace: namespace, JobId: id}).MarshalVT()
	must(err)
	for _, encoded := range slices.Backward(v.records) {
		if id != "" && bytes.HasPrefix(encoded, start) {
			return decodeRecord(encoded)
		}
	}
	return nil
}

func decodeRecord(encoded []byte) *Record {
	record := new(Record)
	must(record.UnmarshalVT(encoded))
	return record
}

func (v *View) expiredRecords(bounds *Collect, now int64) int {
	expired := max(0, len(v.records)-int(max(0, bounds.HistorySize)))
	for expired < len(v.records) && decodeRecord(v.records[expired]).FinishedAt <= now-bounds.HistoryAgeMs {
		expired++
	}
	return expired
}
