package state

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// idIndex finds rows by an ID in hex. It is a trie with a digit
// for each level. The zero value is empty.
//
// Hashes are go-memdb's worst case: they share no path, so each row costs
// 500 bytes and each write copies several wide nodes. Here a row costs 30.
type idIndex[Row identified] struct {
	root *idNode[Row]
	// Nodes of this version are changed in place. Older ones belong to older views too.
	version uint64
}

type identified interface{ GetId() string }

type idNode[Row identified] struct {
	// A leaf has entries, sorted by ID, and a branch has children.
	entries  []idEntry[Row]
	children *[16]*idNode[Row]
	version  uint64
}

// idEntry holds the start of its row's ID, so that a search need not visit the rows.
type idEntry[Row identified] struct {
	start uint64
	row   Row
}

const (
	leafRows = 32
	// The first eight digits of an ID have no hyphen among them.
	maxDepth = 8
)

func startOf(id string) uint64 {
	var start [8]byte
	copy(start[:], id)
	return binary.BigEndian.Uint64(start[:])
}

func digit(start uint64, depth int) int {
	c := int(byte(start >> (56 - 8*depth)))
	if c >= 'a' {
		return min(c-'a'+10, 15)
	}
	return min(max(c-'0', 0), 9)
}

// fork returns an index whose changes this one does not see.
func (x idIndex[Row]) fork() idIndex[Row] { return idIndex[Row]{x.root, x.version + 1} }

func (x *idIndex[Row]) get(id string) (row Row) {
	n, start := x.root, startOf(id)
	for depth := 0; n != nil && n.children != nil; depth++ {
		n = n.children[digit(start, depth)]
	}
	if n != nil {
		if at, found := n.find(id); found {
			return n.entries[at].row
		}
	}
	return row
}

func (x *idIndex[Row]) put(row Row) {
	x.root = x.replace(x.root, row.GetId(), 0, entryOf(row))
}

func entryOf[Row identified](row Row) idEntry[Row] { return idEntry[Row]{startOf(row.GetId()), row} }

// indexOf is several times as fast as putting the rows one by one. It takes the entries over.
func indexOf[Row identified](entries []idEntry[Row]) idIndex[Row] {
	slices.SortFunc(entries, func(a, b idEntry[Row]) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return strings.Compare(a.row.GetId(), b.row.GetId())
	})
	if len(entries) == 0 {
		return idIndex[Row]{}
	}
	root := &idNode[Row]{entries: entries}
	root.splitFully(0)
	return idIndex[Row]{root: root}
}

func (n *idNode[Row]) splitFully(depth int) {
	if n != nil && len(n.entries) > leafRows && depth < maxDepth {
		n.split(depth)
		for _, child := range n.children {
			child.splitFully(depth + 1)
		}
	}
}

func (x *idIndex[Row]) remove(id string) { x.root = x.replace(x.root, id, 0) }

// replace returns n with the entry of that ID, if any, given way to one entry or none. An empty node is nil.
func (x *idIndex[Row]) replace(n *idNode[Row], id string, depth int, with ...idEntry[Row]) *idNode[Row] {
	if n = x.own(n); n.children != nil {
		at := digit(startOf(id), depth)
		if n.children[at] = x.replace(n.children[at], id, depth+1, with...); *n.children == [16]*idNode[Row]{} {
			return nil
		}
		return n
	}
	at, found := n.find(id)
	end := at
	if found {
		end++
	}
	if n.entries = slices.Replace(n.entries, at, end, with...); len(n.entries) == 0 {
		return nil
	}
	if len(n.entries) > leafRows && depth < maxDepth {
		n.split(depth)
	}
	return n
}

// own returns n, or a copy of it, that may be changed.
func (x *idIndex[Row]) own(n *idNode[Row]) *idNode[Row] {
	switch {
	case n == nil:
		return &idNode[Row]{version: x.version}
	case n.version == x.version:
		return n
	case n.children != nil:
		return &idNode[Row]{children: new(*n.children), version: x.version}
	}
	return &idNode[Row]{entries: append(make([]idEntry[Row], 0, len(n.entries)+1), n.entries...), version: x.version}
}

func (n *idNode[Row]) split(depth int) {
	n.children = new([16]*idNode[Row])
	for _, entry := range n.entries {
		child := &n.children[digit(entry.start, depth)]
		if *child == nil {
			*child = &idNode[Row]{version: n.version}
		}
		(*child).entries = append((*child).entries, entry)
	}
	n.entries = nil
}

func (n *idNode[Row]) find(id string) (int, bool) {
	start := startOf(id)
	return slices.BinarySearchFunc(n.entries, id, func(entry idEntry[Row], id string) int {
		if entry.start != start {
			return cmp.Compare(entry.start, start)
		}
		return strings.Compare(entry.row.GetId(), id)
	})
}

// scan yields the rows whose ID starts with prefix, by ID, beginning at from.
func (x *idIndex[Row]) scan(prefix, from string) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		x.root.walk(max(prefix, from), 0, func(row Row) bool { return strings.HasPrefix(row.GetId(), prefix) && yield(row) })
	}
}

func (n *idNode[Row]) walk(from string, depth int, visit func(Row) bool) bool {
	if n == nil {
		return true
	}
	if n.children == nil {
		at, _ := n.find(from)
		return !slices.ContainsFunc(n.entries[at:], func(entry idEntry[Row]) bool { return !visit(entry.row) })
	}
	for _, child := range n.children[digit(startOf(from), depth):] {
		if !child.walk(from, depth+1, visit) {
			return false
		}
		from = ""
	}
	return true
}
