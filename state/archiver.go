package state

import (
	"bytes"
	"slices"

	"github.com/hashicorp/go-memdb"
)

// FormatOfArchive is the first format whose servers can read each other's archives.
const FormatOfArchive = 2

// archiveBatchRows bounds the rows that move at once. Deletions all go with the next batch, so the archiver must not fall far behind.
const archiveBatchRows = 512

// candidate is a row that will be archived, unless it changes first.
type candidate struct {
	index uint64
	row   movable
}

// archiver is the writer of an archive, and of the pages that go with it.
type archiver struct {
	archive Archive
	pages   *memdb.MemDB
	specs   sharedSpecs
	floors  map[keyspace][]byte
	// recordsDeleted is the number below which the archive has no record.
	recordsDeleted uint64
}

func newArchiver(archive Archive) *archiver {
	return &archiver{
		archive: archive,
		// Nobody watches a page, and a write to a snapshot does not keep track of whom to wake.
		pages: newDB(pages.schema()).Snapshot(),
		specs: sharedSpecs{bySpec: map[*Spec]*ArchivedSpec{}, byNumber: map[uint64]*Spec{}},
	}
}

// archiveBatch is what one write does to the archive and to the pages.
type archiveBatch struct {
	specs            *sharedSpecs
	edits, pageEdits []Edit
	bytes            int
}

// full bounds a batch of large rows.
func (b *archiveBatch) full() bool { return b.bytes >= 1<<20 }

func (b *archiveBatch) edit(space keyspace, key, value []byte) {
	b.bytes += len(key) + len(value)
	if b.edits = append(b.edits, Edit{space.key(key), value}); space == waitingJobs {
		b.pageEdits = append(b.pageEdits, Edit{key, paged(value)})
	}
}

func (a *archiver) newBatch() *archiveBatch { return &archiveBatch{specs: &a.specs} }

func (a *archiver) write(b *archiveBatch) *archived {
	editPages(a.pages, b.pageEdits)
	contents := a.archive.Write(b.edits)
	a.floors = map[keyspace][]byte{jobsByFinish: a.floorAfter(b, contents, jobsByFinish), evaluationsByFinish: a.floorAfter(b, contents, evaluationsByFinish)}
	return &archived{contents: contents, pages: reading(a.pages), specs: a.specs.published(), floors: a.floors}
}

// floorAfter returns a key below which a keyspace has none.
func (a *archiver) floorAfter(b *archiveBatch, contents ArchiveView, space keyspace) []byte {
	floor, deletes := a.floors[space], false
	for _, edit := range b.edits {
		if keyspace(edit.Key[0]) != space {
			continue
		} else if edit.Value == nil {
			deletes = true
		} else if bytes.Compare(edit.Key[1:], floor) < 0 {
			floor = edit.Key[1:]
		}
	}
	if !deletes {
		return floor
	}
	for key := range contents.Scan(space.key(floor), space.key(lastKey), false) {
		return bytes.Clone(key[1:])
	}
	return lastKey
}

// loadPages reads the waiting jobs of an archive that has just been opened.
func (a *archiver) loadPages() *archived {
	var edits []Edit
	for key, value := range a.archive.Write(nil).Scan(waitingJobs.key(everything.from), waitingJobs.key(everything.until), false) {
		if edits = append(edits, Edit{slices.Clone(key[1:]), slices.Clone(paged(value))}); len(edits) == 8*archiveBatchRows {
			editPages(a.pages, edits)
			edits = edits[:0]
		}
	}
	return a.write(&archiveBatch{pageEdits: edits})
}

// DiscardArchive lets go of the archive of a store that will not be written again.
func (s *Store) DiscardArchive() {
	s.moving.Lock()
	defer s.moving.Unlock()
	if s.archiver != nil {
		s.archiver.archive.Discard()
		s.archiver = nil
	}
}

// UseArchive gives an empty archive to a store that has none. Without one, every row stays in go-memdb.
func (s *Store) UseArchive(archive Archive) {
	s.moving.Lock()
	defer s.moving.Unlock()
	s.archiver = newArchiver(archive)
}

// Archive moves a batch of rows that have not changed since an index to the archive, and reports whether there
// may be more. It changes no answer. Commands go on meanwhile, and wait only while the moved rows leave go-memdb.
func (s *Store) Archive(index uint64) bool {
	s.moving.Lock()
	defer s.moving.Unlock()
	if s.archiver == nil || s.View().header.Format < FormatOfArchive {
		return false
	}
	s.findCandidates()
	rows := s.takeCandidates(index)
	more := len(rows) == archiveBatchRows
	for first := true; first || len(rows) > 0; first = false {
		view := s.View()
		rows = s.move(view, rows, view.records[:min(len(view.records), archiveBatchRows)], archiveBatchRows)
		more = more || len(view.records) > archiveBatchRows || s.archiver.recordsDeleted < view.header.RecordsDropped
	}
	return more
}

// findCandidates starts the list, to which commands add from then on.
func (s *Store) findCandidates() {
	if s.archiving { // Only the holder of moving sets it.
		return
	}
	s.writing.Lock()
	s.archiving = true
	view := s.View()
	s.writing.Unlock()

	found := slices.Concat(jobs.candidates(view), allocations.candidates(view), evaluations.candidates(view), childBatches.candidates(view), ledger.candidates(view))
	s.writing.Lock()
	defer s.writing.Unlock()
	s.candidates = append(found, s.candidates...)
}

func (s *Store) takeCandidates(index uint64) (due []movable) {
	s.writing.Lock()
	defer s.writing.Unlock()
	count := 0
	for ; count < min(len(s.candidates), archiveBatchRows) && s.candidates[count].index <= index; count++ {
		due = append(due, s.candidates[count].row)
	}
	clear(s.candidates[:count])
	if s.candidates = s.candidates[count:]; len(s.candidates) == 0 {
		s.candidates = nil
	}
	return due
}

// move writes rows and records of a view to the archive, and deletes there what the view has replaced or removed,
// with up to so many records that it has dropped. It returns the rows for which the batch had no room.
func (s *Store) move(view *View, rest []movable, records [][]byte, dropLimit int) []movable {
	batch, buried := s.archiver.newBatch(), slices.Collect(tombstones.all(view.txn))
	for _, tombstone := range buried {
		tombstone.row.deleteFrom(batch)
	}
	var rows []movable
	for ; len(rest) > 0 && (len(rows) == 0 || !batch.full()); rest = rest[1:] {
		if row := rest[0]; row.isHot(view) {
			row.addTo(batch)
			rows = append(rows, row)
		}
	}
	for i, record := range records {
		batch.addRecord(view.firstHotRecord+uint64(i), record)
	}
	s.archiver.deleteDroppedRecords(batch, view, dropLimit)
	if len(batch.edits) == 0 {
		return rest
	}
	archived := s.archiver.write(batch)

	s.writing.Lock()
	defer s.writing.Unlock()
	tx := s.begin()
	tx.archived = archived
	for _, tombstone := range buried {
		tombstones.remove(tx.txn, tombstone)
	}
	for _, row := range rows {
		if row.isHot(&tx.View) {
			row.evict(tx)
		} else {
			row.bury(tx) // A command has changed it meanwhile.
		}
	}
	tx.cutHotRecords(view.firstHotRecord + uint64(len(records)))
	s.commit(tx) // It lists no changes, but has subscribers let go of the view that holds the moved rows.
	return rest
}
