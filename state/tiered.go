package state

import (
	"bytes"
	"iter"
)

// tiered is a table whose rows move to the archive once they have stopped changing. Its
// readers cannot tell where a row is. One that is written again comes back, and hides its archived copy.
type tiered[Row any] struct {
	hot table[Row]
	// place returns which of the keyspaces a row belongs in, or notArchived.
	place     func(*Row) keyspace
	keyspaces []keyspace
	// indexes are the archive's. Their values are primary keys.
	indexes []archiveIndex[Row]
	codec   codec[Row]
}

type archiveIndex[Row any] struct {
	space keyspace
	keys  index[Row]
}

// codec turns a row into the archive's bytes and back.
type codec[Row any] struct {
	encode func(row *Row, specs *sharedSpecs) []byte
	decode func(encoded []byte, specs map[uint64]*Spec) *Row
}

// protobuf returns the codec of a row that shares nothing.
func protobuf[Row any](marshal func(*Row) ([]byte, error), unmarshal func(*Row, []byte) error) codec[Row] {
	return codec[Row]{
		encode: func(row *Row, _ *sharedSpecs) []byte {
			encoded, err := marshal(row)
			must(err)
			return encoded
		},
		decode: func(encoded []byte, _ map[uint64]*Spec) *Row {
			row := new(Row)
			must(unmarshal(row, encoded))
			return row
		},
	}
}

// tombstone hides an archived row that has been replaced or removed, until the archive has deleted it.
type tombstone struct {
	key []byte
	row movable
}

var tombstones = table[tombstone]{name: "tombstones", key: func(t *tombstone) []byte { return t.key }}

// identity tells a row from those of all other tables.
func (t *tiered[Row]) identity(key []byte) []byte { return t.keyspaces[0].key(key) }

// get returns the row with a primary key, or nil.
func (t *tiered[Row]) get(v *View, key []byte) *Row {
	if row := t.hot.get(v.txn, key); row != nil || v.archived == nil {
		return row
	}
	return t.archived(v, key)
}

func (t *tiered[Row]) archived(v *View, key []byte) *Row {
	identity := t.identity(key)
	if tombstones.get(v.txn, identity) != nil {
		return nil
	} else if row := v.archived.recall(identity); row != nil {
		return row.(*Row)
	}
	for _, space := range t.keyspaces {
		if encoded := v.archived.get(space, key); encoded != nil {
			row := t.codec.decode(encoded, v.archived.specs)
			v.archived.remember(identity, row, len(encoded))
			return row
		}
	}
	v.archived.remember(identity, (*Row)(nil), 0)
	return nil
}

// lookUp returns the archived row with a key in one of the archive's indexes, or nil.
func (t *tiered[Row]) lookUp(v *View, index keyspace, key []byte) *Row {
	if v.archived == nil {
		return nil
	} else if primary := v.archived.get(index, key); primary != nil {
		return t.archived(v, primary)
	}
	return nil
}

// indexed yields archived rows in the order of one of the archive's indexes.
func (t *tiered[Row]) indexed(v *View, index keyspace, keys span) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for _, primary := range v.archived.scan(index, keys, false) {
			if row := t.archived(v, primary); row != nil && !yield(row) {
				return
			}
		}
	}
}

// scan yields rows by primary key.
func (t *tiered[Row]) scan(v *View, keys span) iter.Seq[*Row] {
	return t.scanIn(v, keys, t.keyspaces...)
}

// scanIn is scan without the rows that are archived in other keyspaces.
func (t *tiered[Row]) scanIn(v *View, keys span, spaces ...keyspace) iter.Seq[*Row] {
	rows := t.hot.between(v.txn, primary, keys, t.hot.key)
	if v.archived == nil {
		return rows
	}
	for _, space := range spaces {
		rows = merge(t.hot.key, rows, t.decoded(v, v.archived.scan(space, keys, false)))
	}
	return rows
}

// decoded yields the rows of some keys and values of the archive, but for those that are hidden.
func (t *tiered[Row]) decoded(v *View, entries iter.Seq2[[]byte, []byte]) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for key, encoded := range entries {
			if tombstones.get(v.txn, t.identity(key)) == nil && !yield(t.codec.decode(encoded, v.archived.specs)) {
				return
			}
		}
	}
}

// where yields the rows for which a test holds.
func where[Row any](rows iter.Seq[*Row], holds func(*Row) bool) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for row := range rows {
			if holds(row) && !yield(row) {
				return
			}
		}
	}
}

// merge yields two sorted sequences as one. The longer should come second.
func merge[Row any](key func(*Row) []byte, first, second iter.Seq[*Row]) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		next, stop := iter.Pull(first)
		defer stop()
		var head *Row
		var headKey []byte
		advance := func() {
			if head, _ = next(); head != nil {
				headKey = key(head)
			}
		}
		advance()
		for row := range second {
			for ; head != nil && bytes.Compare(headKey, key(row)) < 0; advance() {
				if !yield(head) {
					return
				}
			}
			if !yield(row) {
				return
			}
		}
		for ; head != nil && yield(head); head, _ = next() {
		}
	}
}

// write replaces a row with another of the same key. Either may be nil. It reports whether the first was archived.
func (t *tiered[Row]) write(tx *transaction, before, after *Row) (wasArchived bool) {
	if wasArchived = before != nil && tx.archived != nil && t.hot.get(tx.txn, t.hot.key(before)) == nil; wasArchived {
		rowOf[Row]{t, before}.bury(tx)
	}
	switch {
	case after != nil:
		t.hot.put(tx.txn, after)
		t.note(tx, after)
	case wasArchived:
		t.hot.touch(tx.txn, before)
	default:
		t.hot.remove(tx.txn, before)
	}
	return wasArchived
}

// note puts a row in line for the archive, if it belongs there.
func (t *tiered[Row]) note(tx *transaction, row *Row) {
	if tx.archiving && t.place(row) != notArchived {
		tx.candidates = append(tx.candidates, candidate{tx.header.Index, rowOf[Row]{t, row}})
	}
}

// candidates returns the rows of a view that belong in the archive and are not there.
func (t *tiered[Row]) candidates(v *View) (found []candidate) {
	for row := range t.hot.all(v.txn) {
		if t.place(row) != notArchived {
			found = append(found, candidate{v.header.Index, rowOf[Row]{t, row}})
		}
	}
	return found
}

// movable is one version of a row of any tiered table.
type movable interface {
	// isHot reports whether this very version is in go-memdb.
	isHot(*View) bool
	addTo(*archiveBatch)
	deleteFrom(*archiveBatch)
	// evict takes it out of go-memdb, and bury hides its archived copy.
	evict(*transaction)
	bury(*transaction)
}

type rowOf[Row any] struct {
	*tiered[Row]
	row *Row
}

func (r rowOf[Row]) isHot(v *View) bool { return r.hot.get(v.txn, r.hot.key(r.row)) == r.row }

func (r rowOf[Row]) addTo(b *archiveBatch) {
	r.edit(b, r.codec.encode(r.row, b.specs), r.hot.key(r.row))
}

func (r rowOf[Row]) deleteFrom(b *archiveBatch) {
	if job, ok := any(r.row).(*Job); ok {
		b.specs.release(job.Spec)
	}
	r.edit(b, nil, nil)
}

func (r rowOf[Row]) edit(b *archiveBatch, value, indexValue []byte) {
	b.edit(r.place(r.row), r.hot.key(r.row), value)
	for _, index := range r.indexes {
		for _, key := range index.keys(r.row) {
			b.edit(index.space, key, indexValue)
		}
	}
}

func (r rowOf[Row]) evict(tx *transaction) {
	r.hot.remove(tx.txn, r.row)
	switch row := any(r.row).(type) {
	case *Job:
		tx.idempotency.note(row, nil)
		tx.evaluationIDs.remove(row.Evaluation.GetId())
	case *Allocation:
		tx.allocationIDs.remove(row.Id)
	case *Evaluation:
		tx.evaluationIDs.remove(row.Id)
	}
}

func (r rowOf[Row]) bury(tx *transaction) {
	tombstones.put(tx.txn, &tombstone{r.identity(r.hot.key(r.row)), r})
}
