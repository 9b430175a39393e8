package state

import (
	"cmp"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/usher/usher/state/resource"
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
		Owner: job.Owner.GetName(), Gang: job.Spec.Gang, TimeLimitMs: max(0, cmp.Or(job.PlacedLimitMs, config.LongestTimeLimit(job.Spec))),
		SubmitTime: cmp.Or(job.FirstSubmitTime, job.SubmitTime), StartTime: job.StartTime, FinishTime: tx.wall, FinishedAt: job.FinishedAt,
		Outcome: job.Outcome, Failure: job.Failure, Choice: job.Choice, Usage: job.Usage, Preempted: job.Preempted,
	}
	count, size := job.Spec.Totals()
	cores := size.Amount(resource.Cores)
	size.CPU += cores * cmp.Or(job.Usage.GetCoreMhz(), resource.UsualCoreMHz)
	record.Count = count
	record.CpuMhz, record.MemoryMb, record.Named = stored(size)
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
	Namespace, Queue, Tenant, Owner string
	// Reaches, if set, must hold for a record.
	Reaches func(namespace, queue, tenant string) bool

	names recent[string, string]
}

// History yields records of finished jobs, each with a number that stays its own.
func (v *View) History(q HistoryQuery) iter.Seq2[uint64, *Record] {
	return func(yield func(uint64, *Record) bool) {
		q := q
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

// Field numbers of Record.
const recordNamespace, recordJobID, recordQueue, recordTenant, recordOwner = 1, 2, 4, 5, 20

// recordText reads one text of a record and decodes nothing else, since the few that are wanted may lie among a million.
// A search takes under half the time that the generated decoder would, and makes no garbage (BenchmarkQuietTenant).
func recordText(encoded []byte, wanted protowire.Number) []byte {
	for len(encoded) > 0 {
		field, kind, size := protowire.ConsumeTag(encoded)
		if field > wanted { // They are in order, and an empty one is left out.
			break
		} else if field == wanted {
			text, _ := protowire.ConsumeBytes(encoded[size:])
			return text
		}
		encoded = encoded[size+protowire.ConsumeFieldValue(field, kind, encoded[size:]):]
	}
	return nil
}

func (q *HistoryQuery) picks(encoded []byte) bool {
	matches := func(field protowire.Number, wanted string) bool {
		return wanted == "" || wanted == string(recordText(encoded, field))
	}
	text := func(field protowire.Number) string {
		name := recordText(encoded, field)
		if known, ok := q.names[string(name)]; ok { // Looking up makes no string.
			return known
		}
		return q.names.first(string(name), string(name))
	}
	return matches(recordNamespace, q.Namespace) && matches(recordQueue, q.Queue) && matches(recordTenant, q.Tenant) && matches(recordOwner, q.Owner) &&
		(q.Reaches == nil || q.Reaches(text(recordNamespace), text(recordQueue), text(recordTenant)))
}

// HistoryEnd returns the number that the next record will get.
func (v *View) HistoryEnd() uint64 { return v.header.RecordsDropped + uint64(len(v.records)) }

// Record returns the latest record of a job, or nil.
func (v *View) Record(namespace, id string) *Record {
	for record := range v.latestRecords(namespace, map[string]bool{id: true}) {
		return record
	}
	return nil
}

// latestRecords yields the records of some jobs, newest first, until the caller has deleted all of their IDs.
func (v *View) latestRecords(namespace string, ids map[string]bool) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, encoded := range slices.Backward(v.records) {
			if len(ids) == 0 ||
				ids[string(recordText(encoded, recordJobID))] && string(recordText(encoded, recordNamespace)) == namespace && !yield(decodeRecord(encoded)) {
				return
			}
		}
	}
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
