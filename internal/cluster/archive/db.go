// Package archive keeps a state.Archive in Pebble.
//
// The database in use has no write-ahead log, and is thrown away at each start. What lasts is the copy
// that goes with a raft snapshot. Pebble never changes a table's file, so a copy is a set of hard links.
package archive

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"runtime"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/usher/usher/state"
)

// DB is one archive. It closes, and its files go, once it has been discarded and nothing can reach a view of it.
type DB struct {
	folder *Folder
	path   string
	pebble *pebble.DB

	mu sync.Mutex
	// idle is signalled when the last call that was under way returns.
	idle              sync.Cond
	calls             int
	snapshots         map[*pebble.Snapshot]struct{}
	discarded, closed bool
}

// ErrClosed is the panic of a call to an archive whose server has stopped. Any answer would be a wrong one.
var ErrClosed = errors.New("the archive is closed")

func (db *DB) enter() {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		panic(ErrClosed)
	}
	db.calls++
}

func (db *DB) leave() {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.calls--; db.calls == 0 {
		db.idle.Broadcast()
	}
}

// Write implements state.Archive.
func (db *DB) Write(edits []state.Edit) state.ArchiveView {
	db.enter()
	defer db.leave()
	batch := db.pebble.NewBatch()
	defer batch.Close()
	for _, edit := range edits {
		if edit.Value == nil {
			db.folder.check(batch.Delete(edit.Key, nil))
		} else {
			db.folder.check(batch.Set(edit.Key, edit.Value, nil))
		}
	}
	db.folder.check(batch.Commit(pebble.NoSync))

	v := &view{db, db.pebble.NewSnapshot()}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.snapshots[v.snapshot] = struct{}{}
	// A state.View is never closed, so only the garbage collector knows when this one is done with.
	runtime.AddCleanup(v, db.release, v.snapshot)
	return v
}

func (db *DB) release(snapshot *pebble.Snapshot) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if _, open := db.snapshots[snapshot]; open {
		delete(db.snapshots, snapshot)
		_ = snapshot.Close() // It fails only if it is closed twice.
		db.closeIfUnused()
	}
}

// Discard implements state.Archive.
func (db *DB) Discard() {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.discarded = true
	db.closeIfUnused()
}

func (db *DB) closeIfUnused() {
	if db.discarded && len(db.snapshots) == 0 && !db.closed {
		go db.folder.close(db) // It waits for compactions, and cleanups must not.
	}
}

// close waits for the calls that are under way. The folder calls it once.
func (db *DB) close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	for db.calls > 0 {
		db.idle.Wait()
	}
	db.closed = true
	for snapshot := range db.snapshots {
		_ = snapshot.Close() // As in release.
	}
	clear(db.snapshots)
	return errors.Join(db.pebble.Close(), os.RemoveAll(db.path))
}

type view struct {
	db       *DB
	snapshot *pebble.Snapshot
}

// Get is not Pebble's own, which would read the last level's data without asking its filters. Most keys are not there.
func (v *view) Get(key []byte) []byte {
	defer runtime.KeepAlive(v)
	v.db.enter()
	defer v.db.leave()
	rows, err := v.snapshot.NewIter(&pebble.IterOptions{UseL6Filters: true})
	v.db.folder.check(err)
	defer func() { v.db.folder.check(rows.Close()) }()
	if !rows.SeekPrefixGE(key) { // A key's prefix is all of it.
		return nil
	}
	value, err := rows.ValueAndErr()
	v.db.folder.check(err)
	return bytes.Clone(value)
}

func (v *view) Scan(from, until []byte, reverse bool) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		defer runtime.KeepAlive(v)
		v.db.enter()
		defer v.db.leave()
		rows, err := v.snapshot.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: until})
		v.db.folder.check(err)
		defer func() { v.db.folder.check(rows.Close()) }()
		first, next := rows.First, rows.Next
		if reverse {
			first, next = rows.Last, rows.Prev
		}
		for more := first(); more; more = next() {
			value, err := rows.ValueAndErr()
			if v.db.folder.check(err); !yield(rows.Key(), value) {
				return
			}
		}
	}
}
