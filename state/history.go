package state

import (
	"bytes"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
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

// HistoryQuery picks records. Its zero value picks all, oldest first.
type HistoryQuery struct {
	// From is the number to start at, and Reverse goes down from there.
	From    uint64
	Reverse bool
	// Each of these that is set must match.
	Namespace, Queue, Tenant string
	// Token must reach a record.
	Token *Token
}

// History yields records of finished jobs, each with a number that stays its own.
func (v *View) History(q HistoryQuery) iter.Seq2[uint64, *Record] {
	return func(yield func(uint64, *Record) bool) {
		first, end := v.header.RecordsDropped, v.HistoryEnd()
		number, step := int64(min(max(q.From, first), end)), int64(1)
		if q.Reverse {
			number, step = min(int64(min(q.From, end)), int64(end)-1), -1
		}
		for ; int64(first) <= number && number < int64(end); number += step {
			if encoded := v.records[number-int64(first)]; q.picks(encoded) && !yield(uint64(number), decodeRecord(encoded)) {
				return
			}
		}
	}
}

// picks decodes nothing, since a quiet tenant's few records may lie among a million.
func (q *HistoryQuery) picks(encoded []byte) bool {
	// A record starts with these texts, by their field numbers. An empty one is left out.
	const namespace, queue, tenant = 1, 4, 5
	var texts [tenant + 1][]byte
	for len(encoded) > 0 {
		field, _, size := protowire.ConsumeTag(encoded)
		if field > tenant {
			break
		}
		text, length := protowire.ConsumeBytes(encoded[size:])
		texts[field], encoded = text, encoded[size+length:]
	}
	matches := func(wanted string, text []byte) bool { return wanted == "" || wanted == string(text) }
	return matches(q.Namespace, texts[namespace]) && matches(q.Queue, texts[queue]) && matches(q.Tenant, texts[tenant]) &&
		(!q.Token.Limited() || q.Token.Reaches(string(texts[namespace]), string(texts[queue]), string(texts[tenant])))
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
