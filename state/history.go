package state

import (
	"cmp"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/usher/usher/state/resource"
)

// record notes a job that has just finished. Records are numbered, and held encoded
// outside the tables: the newest in a list, and the rest in the archive.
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
		for number, encoded := range v.encodedRecords(q.From, q.Reverse) {
			if q.picks(encoded) && !yield(number, decodeRecord(encoded)) {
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

// Record returns the latest record of a job, or nil.
func (v *View) Record(namespace, id string) *Record {
	for record := range v.latestRecords(namespace, map[string]bool{id: true}) {
		return record
	}
	return nil
}

func decodeRecord(encoded []byte) *Record {
	record := new(Record)
	must(record.UnmarshalVT(encoded))
	return record
}
