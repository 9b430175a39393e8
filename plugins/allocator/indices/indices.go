// Package indices reads and writes the indices of an array, such as "1-100,200,300-400:10".
//
// An allocation knows only its position in its group's count, from 0. A [List] turns that into the index that users see, and back.
package indices

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Range is every Step-th index from First to Last. Last is one of them.
type Range struct{ First, Last, Step int }

// Len returns how many indices the range has.
func (r Range) Len() int { return (r.Last-r.First)/r.Step + 1 }

// List is ranges that rise and do not overlap. An empty one stands for 0, 1, 2 and so on in At and Position.
type List []Range

var rangeText = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?$`)

// Parse reads indices and ranges, in any order, with commas between them.
func Parse(text string) (List, error) {
	var list List
	for item := range strings.SplitSeq(text, ",") {
		parts := rangeText.FindStringSubmatch(strings.TrimSpace(item))
		if parts == nil {
			return nil, fmt.Errorf("%.40q is not an index of up to 9 digits, or a range such as 1-100 or 0-90:10", item)
		}
		first, _ := strconv.Atoi(parts[1])
		last, _ := strconv.Atoi(cmp.Or(parts[2], parts[1]))
		step, _ := strconv.Atoi(cmp.Or(parts[3], "1"))
		if last < first {
			return nil, fmt.Errorf("the range %s runs backwards", parts[0])
		} else if step == 0 {
			return nil, errors.New("a step cannot be 0")
		}
		list = append(list, Range{first, last - (last-first)%step, step})
	}
	slices.SortFunc(list, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	for i := 1; i < len(list); i++ {
		if list[i].First <= list[i-1].Last {
			return nil, fmt.Errorf("%s and %s overlap", list[i-1:i], list[i:i+1])
		}
	}
	return list, nil
}

// Len returns how many indices the list has.
func (l List) Len() (count int) {
	for _, r := range l {
		count += r.Len()
	}
	return count
}

// At returns the index at a position, or -1 past the end.
func (l List) At(position int) int {
	if len(l) == 0 {
		return position
	}
	for _, r := range l {
		if position < r.Len() {
			return r.First + position*r.Step
		}
		position -= r.Len()
	}
	return -1
}

// Position is the inverse of At. It returns -1 for an index that the list lacks.
func (l List) Position(index int) (position int) {
	if len(l) == 0 {
		return index
	}
	for _, r := range l {
		if r.First <= index && index <= r.Last && (index-r.First)%r.Step == 0 {
			return position + (index-r.First)/r.Step
		}
		position += r.Len()
	}
	return -1
}

// Append adds an index that is above all the others. Like the built-in, it may change l.
func (l List) Append(index int) List {
	if last := len(l) - 1; last >= 0 && l[last].Step == 1 && l[last].Last == index-1 {
		l[last].Last = index
		return l
	}
	return append(l, Range{index, index, 1})
}

// String returns what Parse reads.
func (l List) String() string {
	items := make([]string, len(l))
	for i, r := range l {
		if items[i] = strconv.Itoa(r.First); r.Last > r.First {
			items[i] += "-" + strconv.Itoa(r.Last)
		}
		if r.Last > r.First && r.Step > 1 {
			items[i] += ":" + strconv.Itoa(r.Step)
		}
	}
	return strings.Join(items, ",")
}
