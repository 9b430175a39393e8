package state

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
)

// A page has a byte for each of its indexes: unmarked, again, or the place of a reason, from 1.
const (
	marksPerPage = 1024
	unmarked     = 0
	again        = 255
	// maxReasons keeps a summary short. Later failures are told apart by their outcome alone.
	maxReasons = 16
)

func byFirst(page *Marks_Page, first int32) int { return cmp.Compare(page.First, first) }

// at returns an index's mark. The receiver may be nil, here and in the other methods that only read.
func (m *Marks) at(index int32) byte {
	offset := index % marksPerPage
	if i, found := slices.BinarySearchFunc(m.GetPages(), index-offset, byFirst); found && int(offset) < len(m.Pages[i].Marks) {
		return m.Pages[i].Marks[offset]
	}
	return unmarked
}

// with yields, in order, the first index with a mark in each stretch of so many.
func (m *Marks) with(mark byte, stretch int) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		from := 0
		for _, page := range m.GetPages() {
			first := int(page.First)
			for from = max(from, first); from < first+len(page.Marks); from = (from/stretch + 1) * stretch {
				skip := bytes.IndexByte(page.Marks[from-first:], mark)
				if skip < 0 {
					break
				}
				if from += skip; !yield(int32(from)) {
					return
				}
			}
		}
	}
}

// Indexes yields, in order, those that ended for a reason, given by its place.
func (m *Marks) Indexes(reason int) iter.Seq[int32] { return m.Sampled(reason, 1) }

// Sampled is Indexes for only the first in each stretch of so many.
func (m *Marks) Sampled(reason, stretch int) iter.Seq[int32] { return m.with(byte(reason+1), stretch) }

// Retried is Sampled for the indexes that a retry has yet to place.
func (m *Marks) Retried(stretch int) iter.Seq[int32] { return m.with(again, stretch) }

func (m *Marks) firstRetried() int32 {
	for index := range m.Retried(1) {
		return index
	}
	return -1
}

// IsRetried reports whether a retry has yet to place an index.
func (m *Marks) IsRetried(index int32) bool { return m.at(index) == again }

// HasEnded reports whether an index has ended for good without success.
func (m *Marks) HasEnded(index int32) bool { return m.at(index) != unmarked && m.at(index) != again }

// Unsuccessful returns how many indexes have ended for good without success.
func (m *Marks) Unsuccessful() (count int32) {
	for _, reason := range m.GetReasons() {
		count += reason.Count
	}
	return count
}

// marker changes the marks of a progress that is safe to change. It copies only the pages that it touches, and each once.
type marker struct {
	*Marks
	progress *Progress
	own      map[*Marks_Page]bool
}

func (p *Progress) marker() marker {
	m := copyOf(p.Marks)
	m.Pages, m.Reasons = slices.Clone(m.Pages), slices.Clone(m.Reasons)
	for i, reason := range m.Reasons {
		m.Reasons[i] = copyOf(reason)
	}
	return marker{m, p, map[*Marks_Page]bool{}}
}

// markFor returns the mark of a reason, which it adds if need be.
func (m marker) markFor(failure *Failure) byte {
	find := func() int {
		return slices.IndexFunc(m.Reasons, func(r *Marks_Reason) bool { return r.Failure.EqualVT(failure) })
	}
	if find() < 0 && len(m.Reasons) >= maxReasons {
		failure = &Failure{Outcome: failure.Outcome, Message: "for other reasons"}
	}
	if find() < 0 {
		m.Reasons = append(m.Reasons, &Marks_Reason{Failure: failure})
	}
	return byte(find() + 1)
}

func (m marker) set(index int32, mark byte) {
	offset := index % marksPerPage
	i, found := slices.BinarySearchFunc(m.Pages, index-offset, byFirst)
	if !found {
		m.Pages = slices.Insert(m.Pages, i, &Marks_Page{First: index - offset})
	}
	if !m.own[m.Pages[i]] {
		m.Pages[i] = &Marks_Page{First: index - offset, Marks: slices.Clone(m.Pages[i].Marks)}
		m.own[m.Pages[i]] = true
	}
	page := m.Pages[i]
	page.Marks = append(page.Marks, make([]byte, max(0, int(offset)+1-len(page.Marks)))...)
	m.count(index, page.Marks[offset], -1)
	page.Marks[offset] = mark
	m.count(index, mark, +1)
}

func (m marker) count(index int32, mark byte, sign int32) {
	switch mark {
	case unmarked:
		return
	case again:
		m.Again += sign
	default:
		m.Reasons[mark-1].Count += sign
	}
	if index >= m.progress.Next {
		m.Ahead += sign
	}
}

// setAll gives every index that has a mark the one that change returns.
func (m marker) setAll(change func(index int32) byte) {
	for _, page := range slices.Clone(m.Pages) {
		for offset, mark := range page.Marks {
			if index := page.First + int32(offset); mark != unmarked {
				m.set(index, change(index))
			}
		}
	}
}

// done puts the marks in the progress.
func (m marker) done() {
	for page := range m.own {
		page.Marks = bytes.TrimRight(page.Marks, "\x00")
	}
	if m.Pages = slices.DeleteFunc(m.Pages, func(page *Marks_Page) bool { return len(page.Marks) == 0 }); m.Unsuccessful() == 0 {
		m.Reasons = nil
	}
	if m.progress.Marks = m.Marks; len(m.Pages) == 0 {
		m.progress.Marks = nil
	}
	m.progress.skipMarked()
}

// skipMarked keeps Next off the indexes that were stopped before their turn.
func (p *Progress) skipMarked() {
	if p.Marks.GetAhead() == 0 || p.Marks.at(p.Next) == unmarked {
		return
	}
	for p.Marks = copyOf(p.Marks); p.Marks.at(p.Next) != unmarked; p.Next++ {
		p.Marks.Ahead--
	}
}

func (p *Progress) unmark(index int32) {
	m := p.marker()
	m.set(index, unmarked)
	m.done()
}
