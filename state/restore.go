package state

import (
	"errors"
	"fmt"
	"io"
	"iter"
)

// OpenArchive returns a new archive: an empty one for nil, and else one with the contents of a copy.
// For a copy, it is called once all of the snapshot's frames have been read.
type OpenArchive func(copy *ArchiveFiles) (Archive, error)

// Restore replaces the whole state with a snapshot's, all of it in go-memdb. A snapshot that is
// damaged or too new is refused, and changes nothing.
func (s *Store) Restore(from io.Reader) error { return s.RestoreFrames(Frames(from), nil) }

// RestoreFrames is Restore for a caller that runs Frames itself, as on another processor, and that may have archives.
func (s *Store) RestoreFrames(frames iter.Seq2[*Frame, error], open OpenArchive) error {
	loaded := newEmptyStore()
	if err := loaded.load(frames, open); errors.Is(err, ErrFormat) {
		return err
	} else if err != nil {
		loaded.DiscardArchive()
		return fmt.Errorf("the snapshot cannot be read: %w", err)
	}
	s.moving.Lock()
	defer s.moving.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	s.published.Lock()
	defer s.published.Unlock()

	if s.archiver != nil {
		s.archiver.archive.Discard()
	}
	close(s.view.replaced)
	s.db, s.results, s.lookups, s.archiver = loaded.db, loaded.results, loaded.lookups, loaded.archiver
	s.publish(*loaded.view, Changes{Restored: true})
	return nil
}

var errNoHeader = errors.New("it has no header")

func (s *Store) load(frames iter.Seq2[*Frame, error], open OpenArchive) error {
	l := loader{transaction: s.begin(), store: s, open: open}
	l.txn.written = nil // Loading reads nothing back.
	headed := false
	for frame, err := range frames {
		switch {
		case err != nil:
		case headed:
			err = l.add(frame)
		default:
			headed, err = true, l.setHeader(frame.GetHeader())
		}
		if err != nil {
			return err
		}
	}
	if !headed {
		return errNoHeader
	} else if err := l.finish(); err != nil {
		return err
	}
	s.commit(l.transaction)
	return nil
}
