package state

import (
	"bytes"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/golang/snappy"
	"github.com/hashicorp/go-memdb"
	"google.golang.org/protobuf/encoding/protowire"
)

// page is a run of waiting jobs, encoded and in order. A row for each job would cost ten
// times the memory, and give the garbage collector some twenty pointers to follow.
// Pages are never stored, so their layout may change.
type page struct {
	// upTo is the highest key that belongs here. The lowest is just above the upTo of the page before.
	upTo []byte
	// Each key and each value comes after its length. The values are compressed together, so what jobs have in common is held once.
	keys, values []byte
	// queues has the bits of its jobs' queues, so that a short queue is read without unpacking the long ones.
	queues uint64
}

func bitOf(queue []byte) uint64 { return 1 << (crc32.Checksum(queue, castagnoli) % 64) }

var pages = table[page]{name: "pages", key: func(p *page) []byte { return p.upTo }}

const (
	// pageBytes bounds what a read or a write must decompress.
	pageBytes = 6 << 10
	// maxPagedValue keeps scripts, environments and payloads off the heap. Of a larger job's value only the queue is kept, and the rest read from the archive.
	maxPagedValue = 1 << 10
	// unpackedBytes is room for the values of nearly any page.
	unpackedBytes = 2 * pageBytes
)

func newPage(entries []Edit, upTo []byte) *page {
	// The buffers stay on the stack, and the page gets copies of the exact size.
	keys, values := make([]byte, 0, pageBytes/4), make([]byte, 0, unpackedBytes)
	var queues uint64
	for _, entry := range entries {
		queue, _ := cutQueue(entry.Value)
		queues |= bitOf(queue)
		keys, values = protowire.AppendBytes(keys, entry.Key), protowire.AppendBytes(values, entry.Value)
	}
	return &page{upTo, bytes.Clone(keys), bytes.Clone(snappy.Encode(make([]byte, 2*pageBytes), values)), queues}
}

// items yields what protowire.AppendBytes has joined.
func items(joined []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := joined; len(rest) > 0; {
			item, size := protowire.ConsumeBytes(rest)
			if rest = rest[size:]; !yield(item) {
				return
			}
		}
	}
}

// all unpacks the page into a buffer.
func (p *page) all(buffer []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		if len(p.keys) == 0 {
			return
		}
		values, err := snappy.Decode(buffer, p.values)
		must(err)
		for key := range items(p.keys) {
			value, size := protowire.ConsumeBytes(values)
			if values = values[size:]; !yield(key, value) {
				return
			}
		}
	}
}

// get returns nil if the page lacks the key.
func (p *page) get(wanted []byte) []byte {
	before := 0
	for key := range items(p.keys) {
		if bytes.Equal(key, wanted) {
			return p.value(before)
		}
		before++
	}
	return nil
}

// value unpacks the page on the stack, or asking the weights about a long queue would leave a page of garbage for each job.
func (p *page) value(before int) []byte {
	values, err := snappy.Decode(make([]byte, unpackedBytes), p.values)
	must(err)
	for range before {
		_, size := protowire.ConsumeBytes(values)
		values = values[size:]
	}
	value, _ := protowire.ConsumeBytes(values)
	return append([]byte(nil), value...)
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
	if value := pageOf(a.pages, wanted).get(wanted); value != nil {
		return a.whole(wanted, value)
	}
	return nil
}

func (a *archived) scanWaitingJobs(keys span, yield func(key, value []byte) bool) {
	buffer := make([]byte, unpackedBytes)
	for p := range pagesFrom(a.pages, keys.from) {
		for key, value := range p.all(buffer) {
			if bytes.Compare(key, keys.until) >= 0 || bytes.Compare(key, keys.from) >= 0 && !yield(key, a.whole(key, value)) {
				return
			}
		}
	}
}

// waitingIn yields the keys and values of one queue's jobs. Each pair is valid until the next.
func (a *archived) waitingIn(queue string) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		bit, buffer := bitOf([]byte(queue)), make([]byte, unpackedBytes)
		for p := range pages.all(a.pages) {
			if p.queues&bit == 0 {
				continue
			}
			for key, value := range p.all(buffer) {
				if own, _ := cutQueue(value); string(own) == queue && !yield(key, a.whole(key, value)) {
					return
				}
			}
		}
	}
}

// paged returns what a page keeps of a value, and whole undoes that.
func paged(value []byte) []byte {
	if len(value) <= maxPagedValue {
		return value
	}
	_, rest := cutQueue(value)
	return value[:len(value)-len(rest)]
}

func (a *archived) whole(key, value []byte) []byte {
	if _, rest := cutQueue(value); len(rest) == 0 {
		return a.contents.Get(waitingJobs.key(key))
	}
	return value
}

// editPages applies edits, of which the last to any key counts.
func editPages(db *memdb.MemDB, edits []Edit) {
	slices.SortStableFunc(edits, func(a, b Edit) int { return bytes.Compare(a.Key, b.Key) })
	txn, before := writing(db), reading(db)
	var entries []Edit
	buffer := make([]byte, unpackedBytes)
	for len(edits) > 0 {
		p := pageOf(before, edits[0].Key)
		entries, edits = p.edited(entries[:0], edits, buffer)
		if len(entries) == 0 && len(p.keys) > 0 {
			pages.remove(txn, p)
		}
		for p := range paginate(entries, p.upTo) {
			pages.put(txn, p)
		}
	}
	txn.flushed().Commit()
}

// edited appends the page's entries, as they are after those of the edits that belong in it. It returns the others too.
func (p *page) edited(entries, edits []Edit, buffer []byte) (_, rest []Edit) {
	applyUpTo := func(key []byte) {
		for ; len(edits) > 0 && bytes.Compare(edits[0].Key, key) <= 0; edits = edits[1:] {
			edit := edits[0]
			if last := len(entries) - 1; last >= 0 && bytes.Equal(entries[last].Key, edit.Key) {
				entries = entries[:last]
			}
			if edit.Value != nil {
				entries = append(entries, edit)
			}
		}
	}
	for key, value := range p.all(buffer) {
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
		size, left := 0, len(entries)
		for _, entry := range entries {
			size += len(entry.Key) + len(entry.Value)
		}
		count := 1 + size/pageBytes
		for chunk := range slices.Chunk(entries, (len(entries)+count-1)/count) {
			last := upTo
			if left -= len(chunk); left > 0 {
				last = bytes.Clone(chunk[len(chunk)-1].Key)
			}
			if !yield(newPage(chunk, last)) {
				return
			}
		}
	}
}
