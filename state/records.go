package state

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sort"
)

// HistoryEnd returns the number that the next record will get.
func (v *View) HistoryEnd() uint64 { return v.firstHotRecord + uint64(len(v.records)) }

// encodedRecords yields records from a number upwards, or downwards. Each is valid until the next.
func (v *View) encodedRecords(from uint64, reverse bool) iter.Seq2[uint64, []byte] {
	first, end := max(from, v.header.RecordsDropped), v.HistoryEnd()
	if reverse {
		first, end = v.header.RecordsDropped, min(end, min(from, end)+1)
	}
	archived := func(yield func(uint64, []byte) bool) bool {
		for key, encoded := range v.archived.scan(records, span{numbered(nil, first), numbered(nil, min(end, v.firstHotRecord))}, reverse) {
			if !yield(binary.BigEndian.Uint64(key), encoded) {
				return false
			}
		}
		return true
	}
	hot := func(yield func(uint64, []byte) bool) bool {
		start := min(max(first, v.firstHotRecord), end)
		for i := range end - start {
			number := start + i
			if reverse {
				number = end - 1 - i
			}
			if !yield(number, v.records[number-v.firstHotRecord]) {
				return false
			}
		}
		return true
	}
	return func(yield func(uint64, []byte) bool) {
		if reverse {
			_ = hot(yield) && archived(yield)
		} else {
			_ = archived(yield) && hot(yield)
		}
	}
}

func (v *View) recordAt(number uint64) *Record {
	if number >= v.firstHotRecord {
		return decodeRecord(v.records[number-v.firstHotRecord])
	}
	return decodeRecord(v.archived.get(records, numbered(nil, number)))
}

// latestRecords yields the records of some jobs, each job's newest first, until the caller has deleted its ID.
func (v *View) latestRecords(namespace string, ids map[string]bool) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, encoded := range slices.Backward(v.records) {
			if len(ids) == 0 ||
				ids[string(recordText(encoded, recordJobID))] && string(recordText(encoded, recordNamespace)) == namespace && !yield(decodeRecord(encoded)) {
				return
			}
		}
		for _, id := range slices.Sorted(maps.Keys(ids)) {
			keys := span{numbered(key(namespace, id), v.header.RecordsDropped), numbered(key(namespace, id), v.firstHotRecord)}
			for key := range v.archived.scan(recordsByJob, keys, true) {
				if !yield(v.recordAt(binary.BigEndian.Uint64(key[len(key)-8:]))) {
					return
				} else if !ids[id] {
					break
				}
			}
		}
	}
}

// expiredRecords counts from the oldest. Records are in the order of their times.
func (v *View) expiredRecords(bounds *Collect, now int64) int {
	first, count := v.header.RecordsDropped, int(v.HistoryEnd()-v.header.RecordsDropped)
	surplus := max(0, count-int(max(0, bounds.HistorySize)))
	young := func(i int) bool { return v.recordAt(first+uint64(surplus+i)).FinishedAt > now-bounds.HistoryAgeMs }
	if surplus == count || young(0) {
		return surplus
	}
	return surplus + sort.Search(count-surplus, young)
}

// cutHotRecords takes those below a number out of the list.
func (tx *transaction) cutHotRecords(end uint64) {
	if end <= tx.firstHotRecord {
		return
	}
	cut := int(end - tx.firstHotRecord)
	if tx.records, tx.firstHotRecord = tx.records[cut:], end; cut >= len(tx.records) {
		tx.records = append([][]byte(nil), tx.records...) // Cutting alone frees nothing.
	}
}

func recordIndexKey(number uint64, encoded []byte) []byte {
	return numbered(key(string(recordText(encoded, recordNamespace)), string(recordText(encoded, recordJobID))), number)
}

func (b *archiveBatch) addRecord(number uint64, encoded []byte) {
	b.edit(records, numbered(nil, number), encoded)
	b.edit(recordsByJob, recordIndexKey(number, encoded), []byte{})
}

// deleteDroppedRecords deletes up to so many of the records that a view no longer has.
func (a *archiver) deleteDroppedRecords(b *archiveBatch, view *View, limit int) {
	for key, encoded := range view.archived.scan(records, span{numbered(nil, a.recordsDeleted), numbered(nil, view.header.RecordsDropped)}, false) {
		number := binary.BigEndian.Uint64(key)
		if limit--; limit < 0 {
			a.recordsDeleted = number
			return
		}
		b.edit(records, key, nil)
		b.edit(recordsByJob, recordIndexKey(number, encoded), nil)
	}
	a.recordsDeleted = view.header.RecordsDropped
}
