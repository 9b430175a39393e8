package textfile

import "strings"

// Cells splits a row, and trims the cells that have no quotes. A separator of ' ' stands
// for any run of white space. closed is false if a quote is left open at the end of a line.
//
// encoding/csv will not do: sacct quotes nothing, so a quote that does not
// enclose a whole cell has to stay text.
func Cells(row string, separator byte) (cells []string, closed bool) {
	if separator == ' ' {
		return strings.Fields(row), true
	}
	cells, closed = make([]string, 0, 1+strings.Count(row, string(separator))), true
	for more := true; more; {
		var cell string
		if text, rest, state := unquote(row, separator); state == enclosed {
			cell, row, more = text, strings.TrimPrefix(rest, string(separator)), rest != ""
		} else {
			cell, row, more = strings.Cut(row, string(separator))
			closed = closed && state != unclosed && !strings.Contains(cell, "\n")
			cell = strings.TrimSpace(cell)
		}
		cells = append(cells, cell)
	}
	return cells, closed
}

type quoting int

const (
	bare quoting = iota
	enclosed
	unclosed
)

// unquote reads the quoted cell at the start of row, if there is one. rest starts at the separator.
func unquote(row string, separator byte) (text, rest string, state quoting) {
	inside, quoted := strings.CutPrefix(strings.TrimLeft(row, " "), `"`)
	if !quoted {
		return "", "", bare
	}
	for end := 0; ; end += len(`""`) {
		next := strings.IndexByte(inside[end:], '"')
		if next < 0 {
			return "", "", unclosed
		}
		if end += next; strings.HasPrefix(inside[end:], `""`) {
			continue
		}
		if rest = strings.TrimLeft(inside[end+1:], " "); rest != "" && rest[0] != separator {
			return "", "", bare
		}
		return strings.ReplaceAll(inside[:end], `""`, `"`), rest, enclosed
	}
}
