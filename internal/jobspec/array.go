package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator/indices"
	"github.com/usher/usher/state"
)

// MaxLineBytes bounds one line of MetaLines, which must fit in a variable and in an argument.
const MaxLineBytes = 64 << 10

// Indices are those of an array.
type Indices = indices.List

// ParseIndices reads a text such as "1-100,200".
func ParseIndices(text string) (Indices, error) {
	list, err := indices.Parse(text)
	if count := list.Len(); count > MaxCount {
		return nil, fmt.Errorf("these are %d indices, and the limit is %d", count, MaxCount)
	}
	return list, err
}

// IndicesOf returns those of a valid job's group, or none if they are just its count's, from 0.
func IndicesOf(job *nomad.Job, group *nomad.TaskGroup) Indices {
	text := cmp.Or(group.Meta[MetaArray], job.Meta[MetaArray])
	if text == "" {
		return nil
	}
	list, _ := indices.Parse(text)
	return list
}

func checkLines(text string) error {
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > MaxLineBytes {
			return fmt.Errorf("the line %.40q... is longer than %d KiB", line, MaxLineBytes>>10)
		}
	}
	if text == "" {
		return errors.New("has no lines")
	}
	return nil
}

// array checks that a group's indices and lines are as many as its count.
func (c *checker) array() {
	g := c.g
	if list := IndicesOf(c.j, g); list != nil && list.Len() != *g.Count {
		c.failf(g, "count", "must be %d, the number of indices in %s, not %d", list.Len(), MetaArray, *g.Count)
	}
	for _, t := range g.Tasks {
		if text, set := t.Meta[MetaLines]; set {
			if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines != *g.Count {
				c.failf(g, "count", "must be %d, the number of lines in %s, not %d", lines, MetaLines, *g.Count)
			}
		}
	}
}

// IndexWalk turns a group's positions into its indices, or the other way, in one pass. What it is asked must rise.
type IndexWalk struct {
	rest Indices
	// passed counts the indices before rest.
	passed int
}

// WalkIndices starts at the first of a stored group's.
func WalkIndices(group *state.Group) *IndexWalk {
	list, _ := indices.Parse(group.Array) // With none, it is empty.
	return &IndexWalk{rest: list}
}

func (w *IndexWalk) skipWhile(behind func(first indices.Range) bool) {
	for len(w.rest) > 1 && behind(w.rest[0]) {
		w.rest, w.passed = w.rest[1:], w.passed+w.rest[0].Len()
	}
}

// At returns the index at a position.
func (w *IndexWalk) At(position int) int {
	w.skipWhile(func(first indices.Range) bool { return position >= w.passed+first.Len() })
	return w.rest.At(position - w.passed)
}

// Position returns -1 for an index that is not among those that the group names.
func (w *IndexWalk) Position(index int) int {
	w.skipWhile(func(first indices.Range) bool { return index > first.Last })
	if position := w.rest[:min(1, len(w.rest))].Position(index); position >= 0 {
		return w.passed + position
	}
	return -1
}
