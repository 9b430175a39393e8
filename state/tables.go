package state

import (
	"errors"

	"github.com/hashicorp/go-memdb"
)

// tables is a go-memdb transaction that puts off its writes. A row that is
// written many times, as a parent or a tenant is, then goes into its indexes once.
type tables struct {
	txn *memdb.Txn
	// A read through a write transaction makes go-memdb copy the whole path again
	// at the next write, which undoes the gain of batching. So rows are found in
	// written, or else in the state that the transaction began on.
	written map[rowKey]*write
	base    *memdb.Txn
	pending []*write
}

type rowKey struct{ table, key string }

// write is the latest version of a row that was read or written; nil if it was removed.
type write struct {
	table   string
	row     any
	pending bool
}

func reading(db *memdb.MemDB) *tables {
	txn := db.Txn(false)
	return &tables{txn: txn, base: txn}
}

func writing(db *memdb.MemDB) *tables {
	return &tables{txn: db.Txn(true), base: db.Txn(false), written: map[rowKey]*write{}}
}

func (t *tables) put(key rowKey, row any) {
	if t.written == nil { // A snapshot is being loaded, and nothing is read back.
		must(t.txn.Insert(key.table, row))
		return
	}
	w := t.writeOf(key)
	if w.row = row; !w.pending {
		w.pending, t.pending = true, append(t.pending, w)
	}
}

// remove is not put off, since another row may take over this one's keys.
func (t *tables) remove(key rowKey, row any) {
	w := t.writeOf(key)
	if err := t.txn.Delete(key.table, row); !w.pending || !errors.Is(err, memdb.ErrNotFound) {
		must(err)
	}
	w.row = nil
}

func (t *tables) writeOf(key rowKey) *write {
	w := t.written[key]
	if w == nil {
		w = &write{table: key.table}
		t.written[key] = w
	}
	return w
}

// flushed returns the transaction with every write in it.
func (t *tables) flushed() *memdb.Txn {
	if len(t.pending) == 0 {
		return t.txn // Many goroutines may be reading.
	}
	for _, w := range t.pending {
		if w.pending = false; w.row != nil {
			must(t.txn.Insert(w.table, w.row))
		}
	}
	t.pending = t.pending[:0]
	return t.txn
}

// rowsPerTransaction keeps a commit off go-memdb's slow path: past 8,192
// changed nodes in an index, it compares the whole old tree with the new.
const rowsPerTransaction = 1024

func (t *tables) full() bool { return len(t.written) >= rowsPerTransaction }
