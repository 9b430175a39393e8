package state

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/hashicorp/go-memdb"
)

// primary is the name that go-memdb requires of a table's first index.
const primary = "id"

// table is a typed face on a go-memdb table. Keys are bytes built by the
// table's own functions, so that no lookup goes through reflection.
type table[Row any] struct {
	name    string
	key     primaryKey[Row]
	indexes map[string]index[Row]
}

// index returns a row's keys. A key must be unique to its row; a row with no
// key stays out of the index and costs it nothing.
type index[Row any] func(row *Row) [][]byte

func (x index[Row]) FromObject(row any) (bool, [][]byte, error) {
	keys := x(row.(*Row))
	return len(keys) > 0, keys, nil
}

// primaryKey returns the one key by which go-memdb tells rows apart.
type primaryKey[Row any] func(row *Row) []byte

func (k primaryKey[Row]) FromObject(row any) (bool, []byte, error) { return true, k(row.(*Row)), nil }

// builtKeys has go-memdb take the argument of a lookup as the key itself.
type builtKeys struct{}

func (builtKeys) FromArgs(args ...any) ([]byte, error)       { return args[0].([]byte), nil }
func (builtKeys) PrefixFromArgs(args ...any) ([]byte, error) { return args[0].([]byte), nil }

type singleIndexer struct {
	builtKeys
	memdb.SingleIndexer
}

type multiIndexer struct {
	builtKeys
	memdb.MultiIndexer
}

func (t table[Row]) schema() *memdb.TableSchema {
	schema := &memdb.TableSchema{Name: t.name, Indexes: map[string]*memdb.IndexSchema{
		primary: {Name: primary, Unique: true, Indexer: singleIndexer{SingleIndexer: t.key}},
	}}
	for name, keys := range t.indexes {
		schema.Indexes[name] = &memdb.IndexSchema{Name: name, Unique: true, AllowMissing: true, Indexer: multiIndexer{MultiIndexer: keys}}
	}
	return schema
}

// get returns the row with a primary key, or nil.
func (t table[Row]) get(txn *tables, key []byte) *Row {
	if w := txn.written[rowKey{t.name, string(key)}]; w != nil {
		row, _ := w.row.(*Row)
		return row
	}
	row := t.committed(txn, bytes.Clone(key)) // The copy lets the caller's key stay on the stack.
	// Each job of a batch reads the same queue and namespace, and a map is the quicker.
	if row != nil && txn.written != nil {
		txn.writeOf(rowKey{t.name, string(key)}).row = row
	}
	return row
}

// committed returns the row with a primary key as it was before the transaction, or nil.
func (t table[Row]) committed(txn *tables, key []byte) *Row {
	found, err := txn.base.First(t.name, primary, key)
	must(err)
	row, _ := found.(*Row)
	return row
}

// watch returns a channel that closes once the row with a primary key has changed or appeared.
func (t table[Row]) watch(txn *tables, key []byte) <-chan struct{} {
	changed, _, err := txn.flushed().FirstWatch(t.name, primary, key)
	must(err)
	return changed
}

// scan yields, in order, the rows whose key starts with prefix.
func (t table[Row]) scan(txn *tables, index string, prefix []byte) iter.Seq[*Row] {
	return rowsOf[Row](func() (memdb.ResultIterator, error) { return txn.flushed().Get(t.name, index+"_prefix", prefix) })
}

// scanFrom yields the rows from key onwards, for as long as within holds.
func (t table[Row]) scanFrom(txn *tables, index string, key []byte, within func(*Row) bool) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for row := range rowsOf[Row](func() (memdb.ResultIterator, error) { return txn.flushed().LowerBound(t.name, index, key) }) {
			if !within(row) || !yield(row) {
				return
			}
		}
	}
}

// between yields the rows within a span of an index, given how to get a row's key in that.
func (t table[Row]) between(txn *tables, index string, keys span, key func(*Row) []byte) iter.Seq[*Row] {
	return t.scanFrom(txn, index, keys.from, func(row *Row) bool {
		return bytes.Equal(keys.until, lastKey) || bytes.Compare(key(row), keys.until) < 0
	})
}

func (t table[Row]) all(txn *tables) iter.Seq[*Row] { return t.scan(txn, primary, []byte{}) }

func (t table[Row]) put(txn *tables, row *Row) { txn.put(t.rowKey(row), row) }

func (t table[Row]) remove(txn *tables, row *Row) { txn.remove(t.rowKey(row), row) }

// touch wakes whoever watches a row that is not in the table.
func (t table[Row]) touch(txn *tables, row *Row) {
	must(txn.txn.Insert(t.name, row))
	must(txn.txn.Delete(t.name, row))
}

func (t table[Row]) rowKey(row *Row) rowKey { return rowKey{t.name, string(t.key(row))} }

func rowsOf[Row any](open func() (memdb.ResultIterator, error)) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		rows, err := open()
		must(err)
		for row := rows.Next(); row != nil && yield(row.(*Row)); row = rows.Next() {
		}
	}
}

// key joins parts, ending each with a NUL, so that no key is a prefix of another.
func key(parts ...string) []byte {
	size := len(parts)
	for _, part := range parts {
		size += len(part)
	}
	return appendKey(make([]byte, 0, size), parts...)
}

func appendKey(joined []byte, parts ...string) []byte {
	for _, part := range parts {
		joined = append(append(joined, part...), 0)
	}
	return joined
}

// numbered appends numbers so that keys sort by them.
func numbered(key []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		key = binary.BigEndian.AppendUint64(key, number)
	}
	return key
}

func one(key []byte) [][]byte { return [][]byte{key} }

// copyOf returns a copy to change. It is shallow, so that a million rows can
// share their specs; whatever it points to must be copied before it is changed.
func copyOf[Row any](row *Row) *Row {
	copied := new(Row)
	if row != nil {
		*copied = *row
	}
	return copied
}

// take collects at most limit rows, so that they can be changed after the scan.
func take[Row any](rows iter.Seq[*Row], limit int) []*Row {
	var taken []*Row
	for row := range rows {
		if len(taken) >= limit {
			break
		}
		taken = append(taken, row)
	}
	return taken
}
