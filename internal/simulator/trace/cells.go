package trace

import (
	"strings"
)

// splitCells splits a row, and trims its cells. A separator of ' ' stands for
// any run of white space. closed is false if the row ends inside quotes.
//
// encoding/csv will not do: sacct quotes nothing, so a quote that does not
// enclose a whole cell has to stay text.
func splitCells(row string, separator byte) (cells []string, closed bool) {
	if separator == ' ' {
		return strings.Fields(row), true
	}
	closed = true
	for more := true; more; {
		var cell string
		if text, rest, state := unquote(row, separator); state == enclosed {
			cell, row, more = text, strings.TrimPrefix(rest, string(separator)), rest != ""
		} else {
			closed = closed && state != unclosed
			cell, row, more = strings.Cut(row, string(separator))
		}
		cells = append(cells, strings.TrimSpace(cell))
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

// ruler is where the columns of sacct's fixed-width output start, which its row of dashes shows.
type ruler []int

func parseRuler(line string) (starts ruler) {
	if strings.Trim(line, "- ") != "" {
		return nil
	}
	for i := range line {
		if line[i] == '-' && (i == 0 || line[i-1] == ' ') {
			starts = append(starts, i)
		}
	}
	return starts
}

// split goes by bytes, as sacct pads. It returns fewer cells for a line that ends early.
func (r ruler) split(line string) (cells []string) {
	for i, start := range r {
		end := len(line)
		if start >= end {
			break
		}
		if i+1 < len(r) {
			end = min(end, r[i+1])
		}
		cells = append(cells, strings.TrimSpace(line[start:end]))
	}
	return cells
}
