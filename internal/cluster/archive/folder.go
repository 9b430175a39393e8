package archive

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/google/uuid"
	"github.com/hashicorp/go-hclog"
)

// Folder holds a server's archives: the one in use, and any that a restore is filling or has replaced.
type Folder struct {
	path   string
	logger hclog.Logger
	halt   func(error)

	mu   sync.Mutex
	open map[*DB]struct{}
}

// OpenFolder empties a folder, or makes it. halt is told when an archive cannot be read or written, and must not return.
func OpenFolder(path string, logger hclog.Logger, halt func(error)) (*Folder, error) {
	if err := errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o700)); err != nil {
		return nil, err
	}
	return &Folder{path: path, logger: logger, halt: halt, open: map[*DB]struct{}{}}, nil
}

func (f *Folder) check(err error) {
	if err != nil {
		f.halt(err)
		panic(err)
	}
}

func (f *Folder) newPath() string { return filepath.Join(f.path, uuid.NewString()) }

// New returns an empty archive.
func (f *Folder) New() (*DB, error) { return f.openAt(f.newPath(), false) }

func (f *Folder) options() *pebble.Options {
	options := &pebble.Options{
		// Servers send each other these files, so this may rise only with state.Format.
		FormatMajorVersion: pebble.FormatColumnarBlocks,
		DisableWAL:         true,
		CacheSize:          48 << 20, // The memtables count against this.
		MemTableSize:       8 << 20,
		Logger:             logger{f},
		EventListener: &pebble.EventListener{
			// Pebble would try again for ever, and hold up writes meanwhile.
			BackgroundError: f.halt,
			DataCorruption:  func(damage pebble.DataCorruptionInfo) { f.halt(damage.Details) },
		},
	}
	// Every new job and allocation is first looked for, in vain.
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	// A table's filter is read whole, so in a large archive it must be small.
	for level := range options.TargetFileSizes {
		options.TargetFileSizes[level] = min(int64(2)<<level, 8) << 20
	}
	options.Experimental.ReadSamplingMultiplier = -1 // Looking for a key is no reason to compact.
	options.EnsureDefaults()
	return options
}

func (f *Folder) openAt(path string, filled bool) (*DB, error) {
	options := f.options()
	options.ErrorIfNotExists = filled
	opened, err := pebble.Open(path, options)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	db := &DB{folder: f, path: path, pebble: opened, snapshots: map[*pebble.Snapshot]struct{}{}}
	db.idle.L = &db.mu
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open[db] = struct{}{}
	return db, nil
}

func (f *Folder) close(db *DB) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, open := f.open[db]; open {
		delete(f.open, db)
		if err := db.close(); err != nil {
			f.logger.Warn("an archive did not close cleanly", "error", err)
		}
	}
}

// Close closes every archive, once the reads that are under way have ended. Later ones panic with ErrClosed.
func (f *Folder) Close() {
	f.mu.Lock()
	open := slices.Collect(maps.Keys(f.open))
	f.mu.Unlock()
	for _, db := range open {
		f.close(db)
	}
}

type logger struct{ folder *Folder }

func (l logger) Infof(format string, args ...any) {
	l.folder.logger.Trace(fmt.Sprintf(format, args...))
}

func (l logger) Errorf(format string, args ...any) {
	l.folder.logger.Error(fmt.Sprintf(format, args...))
}

func (l logger) Fatalf(format string, args ...any) { l.folder.check(fmt.Errorf(format, args...)) }
