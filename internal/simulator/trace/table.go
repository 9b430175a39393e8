package trace

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/lib/textfile"
)

// maxCellLines bounds the lines of one quoted cell, so that a stray quote is found where it stands.
const maxCellLines = 100

// tableReader reads the logs that have a header row: sacct's and CSV.
type tableReader struct {
	*header
	text    *textfile.Lines
	log     *builder
	options Options
	ruler   ruler
	clock   clock
	// queues holds those that a history of usher's names.
	queues map[string]bool
	// clipped counts the tenants' names that sacct cut to fit their column.
	clipped      int
	warnedOfGPUs bool
}

func newTableReader(text *textfile.Lines, log *builder, h *header, options Options) (rowReader, error) {
	if err := h.repeatedColumn(options.GPUs); err != nil {
		return nil, lineError{h.line, err}
	}
	r := &tableReader{header: h, text: text, log: log, options: options, queues: map[string]bool{}}
	r.clock = clock{order: options.Dates, separator: h.separator}
	if h.separator == ' ' {
		for text.Next() && textfile.IsBlank(text.Text) {
		}
		if r.ruler = parseRuler(text.Text); r.ruler == nil {
			text.Hold()
		} else if len(r.ruler) != len(h.cells) {
			return nil, lineError{text.Number, fmt.Errorf("the dashes mark %d columns, and the header has %d", len(r.ruler), len(h.cells))}
		}
	}
	if log.Format, log.InMHz = CSV, h.has(colMHz); h.sacct {
		log.Format = Sacct
		log.InAccounts = h.tenantBy == "" && h.has(colOwner) && h.columns[colOwner][0] == h.columns[colTenant][0] &&
			slices.ContainsFunc(h.meta, func(c column) bool { return c.name == "account" })
	}
	if !h.has(colTenant) {
		log.warnf("no column names a tenant or user, so all jobs count as one tenant's: name the column with -tenant")
	}
	return withFreeText(r), nil
}

func (r *tableReader) readRow() error {
	cells, err := r.nextCells()
	if err != nil {
		return err
	}
	if r.isFrame(cells) {
		return nil
	}
	if cells, err = r.align(cells); err != nil {
		return err
	}
	return r.take(r.read(cells))
}

// isFrame holds for a line that is no row. Joined exports repeat the header, and pasted ones bring rules and fences.
func (r *tableReader) isFrame(cells []string) bool {
	return slices.Equal(cells, r.cells) || strings.Trim(strings.TrimSpace(r.text.Text), "-=+|, `") == "" ||
		len(cells) > 0 && strings.HasPrefix(cells[0], "#") && len(cells) != len(r.cells)
}

// reading is a row's job, or else the reason to leave it out.
type reading struct {
	row
	job    Job
	reason string
}

func (r *tableReader) read(values []string) *reading {
	one := &reading{row: row{tableReader: r, values: values}}
	one.job, one.reason = one.row.job()
	return one
}

func (r *reading) equal(other *reading) bool {
	return r.job == other.job && r.reason == other.reason && r.raw(colTenant) == other.raw(colTenant) && r.raw(colOwner) == other.raw(colOwner) &&
		slices.Equal(r.metaPairs(), other.metaPairs())
}

func (r *tableReader) take(one *reading) error {
	switch {
	case one.err != nil && one.faultAt == len(r.cells)-1 && r.text.Unended:
		return fmt.Errorf("%w: %w", errIncomplete, one.err)
	case one.err != nil:
		return one.err
	case one.reason != "":
		r.log.LeftOut[one.reason]++
		return nil
	}
	r.noteIgnoredGPUs(one.row)
	if r.log.InMHz && r.log.CoreMHz == 0 {
		r.log.CoreMHz = one.coreMHz()
	}
	return r.log.add(one.job, one.tenant(), one.name(colOwner), one.metaPairs())
}

// split takes apart a row of sacct's own.
func (r *tableReader) split(row string) []string {
	switch {
	case r.ruler != nil:
		return r.ruler.split(row)
	case r.separator == ' ':
		return strings.Fields(row)
	}
	return trimAll(strings.Split(row, string(r.separator)))
}

// nextCells splits the current line, and the next ones too if a quoted cell goes on there.
func (r *tableReader) nextCells() ([]string, error) {
	row := r.text.Text
	if r.ruler != nil || r.unquoted {
		return r.split(row), nil
	}
	for range maxCellLines {
		if !textfile.IsText(r.text.Text) {
			return nil, errNotText
		}
		if cells, err := splitCells(row, r.separator); !errors.Is(err, textfile.ErrOpenQuote) {
			return cells, err
		}
		if len(row) > textfile.MaxLineBytes || !r.text.Next() {
			break
		}
		row += "\n" + r.text.Text
	}
	return nil, fmt.Errorf("%w: %w", errIncomplete, textfile.ErrOpenQuote)
}

// splitCells trims quoted cells too: no value in a log starts or ends with a space.
func splitCells(row string, separator byte) ([]string, error) {
	cells, err := textfile.Cells(row, rune(separator))
	return trimAll(cells), err
}

func trimAll(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

// named returns how many columns there are, less any at the end without a name.
func (h *header) named() int {
	named := len(h.cells)
	for h.cells[named-1] == "" {
		named--
	}
	return named
}

// align returns one cell for each column.
func (r *tableReader) align(cells []string) ([]string, error) {
	width, named := len(r.cells), r.named()
	for len(cells) > width && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	// An editor strips the spaces that end a row of fixed width.
	mayBeShort := r.ruler != nil && !r.text.Unended
	switch {
	case len(cells) > width:
		return nil, fmt.Errorf("the row has %d cells and the header %d: put quotes around any that holds %q", len(cells), width, r.separator)
	case len(cells) < named && !mayBeShort:
		return nil, fmt.Errorf("%w: it has %d cells and the header %d", errIncomplete, len(cells), named)
	}
	return append(cells, make([]string, width-len(cells))...), nil
}

func (r *tableReader) finish() error {
	if r.clock.looksLikeSerials() {
		return fmt.Errorf("the column %s seems to hold a spreadsheet's day numbers: format it as dates with seconds, and save again", r.columns[colSubmit][0].name)
	}
	if example := r.clock.looksLikeDates(); example != "" {
		name := r.columns[colSubmit][0].name
		return fmt.Errorf("times such as %s in the column %s may be dates or seconds: write dates as 2030-01-31, or for seconds end each such column's name with _s", example, name)
	}
	if len(r.queues) > 1 && r.options.Queue == "" {
		r.log.warnf("the log mixes the queues %.200s: pick one with -queue", strings.Join(slices.Sorted(maps.Keys(r.queues)), ", "))
	}
	if r.clipped > 0 {
		r.log.warnf("sacct cut the tenant's name short in %d rows, which may merge tenants: export with --parsable2", r.clipped)
	}
	return nil
}
