package batch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/lib/textfile"
)

const (
	// maxTitleLines may stand above the header.
	maxTitleLines = 20
	// maxCellLines bounds a quoted cell, so that a stray quote is found where it stands.
	maxCellLines = 1000
	// oneColumn is the separator of a header that has none: each row is then one value, commas and all.
	oneColumn = textfile.NoSeparator
	// remark starts the name of a column that is only for people.
	remark = "#"
)

var errNotUTF8 = errors.New(`the text is not UTF-8: save the file as UTF-8, which a spreadsheet calls "CSV UTF-8"`)

// header is a line, taken for the names of the columns.
type header struct {
	separator rune
	cells     []string
	// fields has the zero value for a cell that names none.
	fields []field
	known  int
}

// parseHeader splits a line by the separator that brings out the most fields.
func (p *Parent) parseHeader(line string) (best header) {
	for _, separator := range []rune{oneColumn, '\t', ',', ';', '|'} {
		h := header{separator: separator}
		var err error
		if h.cells, err = textfile.Cells(line, separator); err != nil {
			h.cells = []string{line}
		}
		h.fields = make([]field, len(h.cells))
		for i, cell := range h.cells {
			if f, ok := p.field(strings.TrimPrefix(cell, remark)); ok {
				h.fields[i] = f
				h.known++
			}
		}
		if best.cells == nil || cmp.Or(h.known-best.known, len(h.cells)-len(best.cells)) > 0 {
			best = h
		}
	}
	return best
}

func (p *Parent) checkHeader(h header) error {
	for i, f := range h.fields {
		if f == (field{}) && h.cells[i] != "" && !strings.HasPrefix(h.cells[i], remark) {
			return p.unknown(h.cells[i], "add it there, or have the column ignored by starting its name with "+remark)
		} else if f != (field{}) && slices.Contains(h.fields[:i], f) {
			return fmt.Errorf("the header has two columns for %q: remove one", f.name)
		}
	}
	for _, key := range p.takes.MetaRequired {
		if _, given := p.defaults.Meta[key]; !given && !slices.Contains(h.fields, field{key, true}) {
			return fmt.Errorf("the header has no column %q, which the job requires: add it, or give all jobs one value with -meta", key)
		}
	}
	return nil
}

// table reads CSV and its kin.
type table struct {
	header
	parent *Parent
	lines  *textfile.Lines
	// names holds the header's cells, folded.
	names []string
}

// Markdown and the shells of databases draw a rule under the header, and the shells end with a count.
var (
	rule     = regexp.MustCompile(`^[-=+|:,;\s]*(--|==)[-=+|:,;\s]*$`)
	rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)
)

func readTable(lines *textfile.Lines, parent *Parent, note func(string), yield func(Job, error) bool) error {
	t := &table{parent: parent, lines: lines}
	if err := t.findHeader(note); err != nil {
		return cmp.Or(lines.Err, err)
	}
	t.names = foldAll(t.cells)
	var foot footer
	for underHeader, ruled := lines.Number+1, false; lines.Next(); {
		if lines.Number == underHeader && rule.MatchString(lines.Text) || ruled && rowCount.MatchString(lines.Text) {
			ruled = true
			note(fmt.Sprintf("line %d belongs to the table's frame, so it is no job: %.60q", lines.Number, lines.Text))
			continue
		}
		line, isComment := lines.Number, strings.HasPrefix(lines.Text, "# ")
		cells, err := t.nextCells()
		switch {
		case err != nil:
			return cmp.Or(lines.Err, onLine(line, err))
		case strings.Join(cells, "") == "" || lines.Text == "```":
			continue
		case t.known > 1 && t.repeatsHeader(cells):
			continue // Joined files repeat the header.
		}
		foot.see(line, cells)
		job, err := t.job(line, cells)
		if isComment {
			err = errors.New(`a row cannot start with "# ": remove it if it is a comment, or else put its first cell in quotes`)
		}
		if !yield(job, onLine(line, err)) {
			return nil
		}
	}
	if lines.Truncated {
		return fmt.Errorf("the gzip file is cut short after line %d: fetch or pack it again", lines.Number)
	}
	return cmp.Or(lines.Err, foot.fault())
}

// findHeader takes the first line that names a field. An empty file has none, and no fault.
func (t *table) findHeader(note func(string)) error {
	var unnamed error
	for titles := 0; titles <= maxTitleLines && t.lines.Next(); {
		if textfile.IsBlank(t.lines.Text) {
			continue
		}
		if t.lines.Check() != nil {
			return onLine(t.lines.Number, errNotUTF8)
		}
		if titles > 0 && startOfJSON.MatchString(t.lines.Text) {
			return onLine(t.lines.Number, errors.New("this looks like JSON, which has no titles or comments: remove the lines above it"))
		}
		if t.header = t.parent.parseHeader(t.lines.Text); t.known > 0 {
			return onLine(t.lines.Number, t.parent.checkHeader(t.header))
		}
		note(fmt.Sprintf("line %d stands above the header, so it is no job: %.60q", t.lines.Number, t.lines.Text))
		if titles++; unnamed == nil {
			unnamed = onLine(t.lines.Number, fmt.Errorf("there is no header: start the file with a row of the job's meta keys, %q, with commas or tabs between; %v",
				t.parent.keys, t.parent.checkHeader(t.header)))
		}
	}
	return unnamed
}

// nextCells splits the current line, and the next ones too if a quoted cell goes on there.
func (t *table) nextCells() ([]string, error) {
	row := t.lines.Text
	for range maxCellLines {
		if t.lines.Check() != nil {
			return nil, errNotUTF8
		}
		if cells, err := textfile.Cells(row, t.separator); !errors.Is(err, textfile.ErrOpenQuote) {
			return cells, err
		}
		if len(row) > textfile.MaxLineBytes || !t.lines.Next() {
			break
		}
		row += "\n" + t.lines.Text
	}
	return nil, fmt.Errorf(`a quote is not closed within %d lines: close it, and write a quote inside a quoted cell as ""`, maxCellLines)
}

func (t *table) job(line int, cells []string) (Job, error) {
	job := t.parent.newJob(line)
	if t.known == 1 && t.namesColumns(cells) {
		return job, errors.New("this row looks like a header, and so does an earlier one: remove one of them")
	}
	if t.known > 1 && t.mixesHeader(cells) {
		return job, errors.New("this row is a header with other columns, or in another order: give all rows the first header's, or dispatch each part alone")
	}
	if len(cells) < len(t.cells) && strings.Join(t.cells[len(cells):], "") != "" {
		return job, fmt.Errorf("the row has %d of the header's %d cells: add the rest, even if they are empty", len(cells), len(t.cells))
	}
	for i, cell := range cells {
		switch {
		case cell == "":
		case i >= len(t.cells):
			return job, fmt.Errorf("the row has %d cells and the header %d: put quotes around any that holds %q", len(cells), len(t.cells), t.separator)
		case t.cells[i] == "":
			return job, fmt.Errorf("column %d holds %.40q but has no name: name it in the header, or remove it", i+1, cell)
		case t.fields[i] != field{}:
			if err := job.set(t.fields[i], cell); err != nil {
				return job, err
			}
		}
	}
	return job, nil
}

// namesColumns catches a title that is a key's name, and the seams of joined files of one column.
func (t *table) namesColumns(cells []string) bool {
	if slices.Equal(cells, t.cells) {
		return true
	}
	return t.lines.Number <= maxTitleLines && t.parent.parseHeader(t.lines.Text).known > 1
}

func (t *table) repeatsHeader(cells []string) bool {
	return slices.EqualFunc(cells, t.names, func(cell, name string) bool { return fold(cell) == name })
}

// mixesHeader catches the seam of joined files whose columns differ: the values below it would go to the wrong keys.
func (t *table) mixesHeader(cells []string) bool {
	var named []field
	for _, cell := range cells {
		if cell == "" || strings.HasPrefix(cell, remark) {
			continue
		}
		// Nearly every row ends here, at its first cell.
		if len(named) == 0 && !slices.Contains(t.names, fold(cell)) && !slices.Contains(t.parent.keys, cell) {
			return false
		}
		f, ok := t.parent.field(cell)
		if !ok || slices.Contains(named, f) {
			return false
		}
		named = append(named, f)
	}
	return len(named) > 1
}

func foldAll(names []string) (folded []string) {
	for _, name := range names {
		folded = append(folded, fold(name))
	}
	return folded
}
