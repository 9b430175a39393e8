package cluster

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// ReadSnapshot loads a backup, gzipped or not, into a store of its own, all in memory. A
// damaged one gives a state.ErrInvalid.
func ReadSnapshot(from io.Reader) (*state.Store, error) { return readBackup(from, nil) }

func readBackup(from io.Reader, open state.OpenArchive) (*state.Store, error) {
	store := state.NewStore(access.Guard)
	if err := unpack(from, func(plain io.Reader) error { return loadSnapshot(store, plain, open) }); err != nil {
		store.DiscardArchive()
		return nil, kindError{state.ErrInvalid, err.Error()}
	}
	return store, nil
}

// wholeOnly refuses an increment, since a backup must stand alone.
func wholeOnly(empty func() (state.Archive, error)) state.OpenArchive {
	return func(files *state.ArchiveFiles) (state.Archive, error) {
		if files != nil {
			return nil, state.ErrIncrement
		}
		return empty()
	}
}

func unpack(backup io.Reader, read func(io.Reader) error) error {
	from := bufio.NewReader(backup)
	if magic, _ := from.Peek(2); string(magic) != "\x1f\x8b" {
		return read(from)
	}
	unpacked, err := gzip.NewReader(from)
	if err == nil {
		if err := read(unpacked); err != nil {
			return err
		}
		// Gzip checks its own sum at the end.
		_, err = io.Copy(io.Discard, io.LimitReader(unpacked, 1))
	}
	if err != nil {
		return fmt.Errorf("the snapshot cannot be read: %w", err)
	}
	return nil
}
