package textfile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"strings"
	"sync"
)

// NoSeparator makes all of a row one cell. It is a code point that no text is meant to hold.
const NoSeparator = '\uffff'

// The faults of a row.
var (
	// ErrOpenQuote says that a quoted cell goes on past the row's end, perhaps on the next line.
	ErrOpenQuote = errors.New("a quote is never closed")
	ErrQuote     = errors.New(`a quote is not closed at the end of its cell: put the whole cell in quotes, and write a quote inside it as ""`)
)

// buffers spares each row the 4 KiB that a csv.Reader would allocate.
var buffers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// Cells splits a row of CSV, and trims the cells that have no quotes. A separator of ' ' stands for any run of white space.
func Cells(row string, separator rune) ([]string, error) {
	if separator == ' ' {
		return strings.Fields(row), nil
	}
	row = strings.TrimRight(row, " ")
	if row == "" {
		return []string{""}, nil
	}
	cells, err := readCells(row, separator, false)
	if errors.Is(err, csv.ErrBareQuote) {
		// As in: 5" disk. Lazy reading would also pass over faults in quoted cells, so it comes second.
		return readCells(row, separator, true)
	}
	return cells, err
}

func readCells(row string, separator rune, lazy bool) ([]string, error) {
	// Only a cell that is still open reads on into this.
	const beyond = "\n-"
	buffer := buffers.Get().(*bufio.Reader)
	defer buffers.Put(buffer)
	buffer.Reset(strings.NewReader(row + beyond))
	reader := csv.NewReader(buffer)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, lazy, separator != '\t'
	cells, err := reader.Read()
	switch end := int(reader.InputOffset()); {
	case end == len(row)+len(beyond):
		return nil, ErrOpenQuote
	case errors.Is(err, csv.ErrQuote), err == nil && end <= len(row):
		return nil, ErrQuote
	case err != nil:
		return nil, err
	}
	lines := strings.Split(row, "\n")
	for i := range cells {
		if line, column := reader.FieldPos(i); !strings.HasPrefix(lines[line-1][min(column-1, len(lines[line-1])):], `"`) {
			cells[i] = strings.TrimSpace(cells[i])
		}
	}
	return cells, nil
}
