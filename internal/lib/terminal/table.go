package terminal

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

// Table aligns rows in columns. Cells print as Text. The zero value has no
// header, which suits a list of names and values.
type Table struct {
	// Indent starts every line.
	Indent string

	rows   [][]cell
	widths []int
	right  map[int]bool
}

type cell struct {
	text  string
	width int
	style Style
}

// NewTable returns a table with the given headers. One that starts with ">"
// names a column of numbers, which is aligned on the right.
func NewTable(headers ...string) *Table {
	t := &Table{right: map[int]bool{}}
	row := make([]any, len(headers))
	for i, header := range headers {
		header, t.right[i] = strings.CutPrefix(header, ">")
		row[i] = Bold.Of(header)
	}
	t.Row(row...)
	return t
}

// Row adds a row. A value prints as with %v, and an empty one as "-".
func (t *Table) Row(values ...any) {
	row := make([]cell, len(values))
	for i, value := range values {
		style, value := unstyle(value)
		text := Text(fmt.Sprint(value))
		if text == "" && style == Plain {
			text = "-"
		}
		row[i] = cell{text, uniseg.StringWidth(text), style}
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], row[i].width)
	}
	t.rows = append(t.rows, row)
}

// Print writes the table to w.
func (t *Table) Print(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, row := range t.rows {
		line := make([]string, len(row))
		for i, c := range row {
			text, padding := Paint(w, c.style, c.text), strings.Repeat(" ", t.widths[i]-c.width)
			if t.right[i] {
				line[i] = padding + text
			} else {
				line[i] = text + padding
			}
		}
		fmt.Fprintln(out, strings.TrimRight(t.Indent+strings.Join(line, "  "), " "))
	}
	return out.Flush()
}
