package raftlog

import (
	"slices"
	"sort"
)

// place says where an entry is stored.
type place struct {
	index                           uint64
	segment, offset, size, checksum uint32
}

// places are those of all entries, by index. There is a gap where a snapshot came in place of entries.
type places []place

// from returns the position of the first entry whose index is not lower.
func (p places) from(index uint64) int {
	return sort.Search(len(p), func(i int) bool { return p[i].index >= index })
}

// add ends the log with an entry. Any that it replaces takes its successors along.
func (p *places) add(entry place) {
	if n := len(*p); n > 0 && (*p)[n-1].index >= entry.index {
		*p = (*p)[:p.from(entry.index)]
	}
	*p = append(*p, entry)
}

func (p *places) remove(first, last uint64) {
	end := sort.Search(len(*p), func(i int) bool { return (*p)[i].index > last })
	if start := p.from(first); start < end {
		*p = slices.Concat((*p)[:start], (*p)[end:]) // A copy, to give the memory back.
	}
}
