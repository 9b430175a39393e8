package state

import (
	"iter"
	"slices"
	"strings"
)

// idIndex finds rows by an ID that is a hash in hex. It is a trie with a digit
// for each level, never changed in place; nil is empty.
//
// Such keys are go-memdb's worst case: they share no path, so each row costs
// 500 bytes and each write copies several wide nodes. Here a row costs 20.
type idIndex[Row identified] struct {
	// A leaf has rows, sorted by ID, and a branch has children.
	rows     []Row
	children *[16]*idIndex[Row]
}

type identified interface{ GetId() string }

const (
	leafRows = 32
	// The first eight digits of an ID have no hyphen among them.
	maxDepth = 8
)

func digit(id string, depth int) int {
	if depth >= len(id) {
		return 0
	}
	c := int(id[depth])
	if c >= 'a' {
		return min(c-'a'+10, 15)
	}
	return min(max(c-'0', 0), 9)
}

func (x *idIndex[Row]) find(id string) (int, bool) {
	return slices.BinarySearchFunc(x.rows, id, func(row Row, id string) int { return strings.Compare(row.GetId(), id) })
}

func (x *idIndex[Row]) get(id string) (row Row) {
	for depth := 0; x != nil && x.children != nil; depth++ {
		x = x.children[digit(id, depth)]
	}
	if x != nil {
		if at, found := x.find(id); found {
			return x.rows[at]
		}
	}
	return row
}

func (x *idIndex[Row]) with(row Row) *idIndex[Row] { return x.replace(row.GetId(), 0, row) }

func (x *idIndex[Row]) without(id string) *idIndex[Row] { return x.replace(id, 0) }

// replace returns an index in which the row of that ID, if any, has given way to one row or none.
func (x *idIndex[Row]) replace(id string, depth int, with ...Row) *idIndex[Row] {
	if x == nil {
		x = &idIndex[Row]{}
	}
	if x.children != nil {
		children, at := *x.children, digit(id, depth)
		if children[at] = children[at].replace(id, depth+1, with...); children == [16]*idIndex[Row]{} {
			return nil
		}
		return &idIndex[Row]{children: &children}
	}
	at, found := x.find(id)
	rest := x.rows[at:]
	if found {
		rest = rest[1:]
	}
	rows := slices.Concat(x.rows[:at], with, rest)
	if len(rows) == 0 {
		return nil
	}
	if len(rows) <= leafRows || depth == maxDepth {
		return &idIndex[Row]{rows: rows}
	}
	var children [16]*idIndex[Row]
	for _, row := range rows {
		at := digit(row.GetId(), depth)
		children[at] = children[at].replace(row.GetId(), depth+1, row)
	}
	return &idIndex[Row]{children: &children}
}

// scan yields the rows whose ID starts with prefix, by ID, beginning at from.
func (x *idIndex[Row]) scan(prefix, from string) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		x.walk(max(prefix, from), 0, func(row Row) bool { return strings.HasPrefix(row.GetId(), prefix) && yield(row) })
	}
}

func (x *idIndex[Row]) walk(from string, depth int, visit func(Row) bool) bool {
	if x == nil {
		return true
	}
	if x.children == nil {
		at, _ := x.find(from)
		return !slices.ContainsFunc(x.rows[at:], func(row Row) bool { return !visit(row) })
	}
	for _, child := range x.children[digit(from, depth):] {
		if !child.walk(from, depth+1, visit) {
			return false
		}
		from = ""
	}
	return true
}
