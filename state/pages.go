package state

import (
	"bytes"
	"iter"
	"slices"

	"github.com/hashicorp/go-memdb"
	"google.golang.org/protobuf/encoding/protowire"
)

// page is a run of waiting jobs, encoded and in order. A row for each job would cost five
// times the memory, and give the garbage collector some twenty pointers to follow.
// Pages are never stored, so their layout may change.
type page struct {
	// upTo is the highest key that belongs here. The lowest is just above the upTo of the page before.
	upTo []byte
	// entries holds keys and values in turn, each after its length.
	entries []byte
}

var pages = table[page]{name: "pages", key: func(p *page) []byte { return p.upTo }}

const (
	// pageBytes bounds what a write copies.
	pageBytes = 8 << 10
	// maxPagedValue keeps scripts, environments and payloads off the heap. A larger job's value is left empty, and read from the archive.
	maxPagedValue = 1 << 10
)

func (p *page) all() iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		for rest := p.entries; len(rest) > 0; {
			key, keySize := protowire.ConsumeBytes(rest)
			value, valueSize := protowire.ConsumeBytes(rest[keySize:])
			if rest = rest[keySize+valueSize:]; !yield(key, value) {
				return
			}
		}
	}
}

func pagesFrom(txn *tables, key []byte) iter.Seq[*page] {
	return pages.scanFrom(txn, primary, key, func(*page) bool { return true })
}

// pageOf returns the page that a key belongs in, which may be a new last one.
func pageOf(txn *tables, key []byte) *page {
	for p := range pagesFrom(txn, key) {
		return p
	}
	return &page{upTo: lastKey}
}

func (a *archived) waitingJob(wanted []byte) []byte {
	for key, value := range pageOf(a.pages, wanted).all() {
		if bytes.Equal(key, wanted) {
			return a.whole(key, value)
		}
	}
	return nil
}

func (a *archived) scanWaitingJobs(keys span, yield func(key, value []byte) bool) {
	for p := range pagesFrom(a.pages, keys.from) {
		for key, value := range p.all() {
			if bytes.Compare(key, keys.until) >= 0 || bytes.Compare(key, keys.from) >= 0 && !yield(key, a.whole(key, value)) {
				return
			}
		}
	}
}

func (a *archived) whole(key, value []byte) []byte {
	if len(value) == 0 {
		return a.contents.Get(waitingJobs.key(key))
	}
	return value
}

// editPages applies edits, of which the last to any key counts.
func editPages(db *memdb.MemDB, edits []Edit) {
	slices.SortStableFunc(edits, func(a, b Edit) int { return bytes.Compare(a.Key, b.Key) })
	txn, before := writing(db), reading(db)
	var entries []Edit
	for len(edits) > 0 {
		p := pageOf(before, edits[0].Key)
		entries, edits = p.edited(entries[:0], edits)
		if len(entries) == 0 && len(p.entries) > 0 {
			pages.remove(txn, p)
		}
		for p := range paginate(entries, p.upTo) {
			pages.put(txn, p)
		}
	}
	txn.flushed().Commit()
}

// edited appends the page's entries, as they are after those of the edits that belong in it. It returns the others too.
func (p *page) edited(entries, edits []Edit) (_, rest []Edit) {
	applyUpTo := func(key []byte) {
		for ; len(edits) > 0 && bytes.Compare(edits[0].Key, key) <= 0; edits = edits[1:] {
			edit := edits[0]
			if last := len(entries) - 1; last >= 0 && bytes.Equal(entries[last].Key, edit.Key) {
				entries = entries[:last]
			}
			if len(edit.Value) > maxPagedValue {
				entries = append(entries, Edit{Key: edit.Key})
			} else if edit.Value != nil {
				entries = append(entries, edit)
			}
		}
	}
	for key, value := range p.all() {
		for len(edits) > 0 && bytes.Compare(edits[0].Key, key) < 0 {
			applyUpTo(edits[0].Key)
		}
		entries = append(entries, Edit{key, value})
		applyUpTo(key)
	}
	applyUpTo(p.upTo)
	return entries, edits
}

// paginate cuts entries into as few pages as will hold them, of about equal size.
func paginate(entries []Edit, upTo []byte) iter.Seq[*page] {
	return func(yield func(*page) bool) {
		if len(entries) == 0 {
			return
		}
		count := 1 + encodedSize(entries)/pageBytes
		left := len(entries)
		for chunk := range slices.Chunk(entries, (len(entries)+count-1)/count) {
			p := &page{upTo: upTo, entries: make([]byte, 0, encodedSize(chunk))}
			if left -= len(chunk); left > 0 {
				p.upTo = bytes.Clone(chunk[len(chunk)-1].Key)
			}
			for _, entry := range chunk {
				p.entries = protowire.AppendBytes(protowire.AppendBytes(p.entries, entry.Key), entry.Value)
			}
			if !yield(p) {
				return
			}
		}
	}
}

func encodedSize(entries []Edit) (size int) {
	for _, entry := range entries {
		size += protowire.SizeBytes(len(entry.Key)) + protowire.SizeBytes(len(entry.Value))
	}
	return size
}
