package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	// MaxLineBytes bounds a line, and a row of several.
	MaxLineBytes = 1 << 20
	maxLines     = 50_000_000
	maxTextBytes = 8 << 30
)

// Lines yields a text's lines. Whoever uses one must Check it.
type Lines struct {
	// Text is the current line, and Number its place from 1.
	Text   string
	Number int
	// Unended says that the current line is the last, and has no line break.
	Unended bool
	// Truncated says that a compressed file ended too soon.
	Truncated bool
	// Err is why Next stopped before the end.
	Err error

	scanner *bufio.Scanner
	held    bool
	bytes   int64
}

// NewLines reads what Open returned.
func NewLines(text io.Reader) *Lines {
	l := &Lines{scanner: bufio.NewScanner(text)}
	l.scanner.Buffer(make([]byte, 64<<10), MaxLineBytes)
	l.scanner.Split(l.split)
	return l
}

// split ends a line at LF, CRLF or CR.
func (l *Lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		l.Unended = true
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// Next moves to the next line, and reports whether there is one.
func (l *Lines) Next() bool {
	if l.held {
		l.held = false
		return true
	}
	if l.Err != nil {
		return false
	}
	if !l.scanner.Scan() {
		l.stop(l.scanner.Err())
		return false
	}
	l.Number++
	l.Text = l.scanner.Text()
	if l.bytes += int64(len(l.Text)); l.Number > maxLines || l.bytes > maxTextBytes {
		l.Err = fmt.Errorf("the file is over the limit of %d million lines or %d GiB: split it", maxLines/1_000_000, maxTextBytes>>30)
		return false
	}
	// Joined files have a byte order mark at each seam, and DOS ends a file with Ctrl-Z.
	l.Text = strings.TrimSuffix(strings.TrimPrefix(l.Text, "\ufeff"), "\x1a")
	return true
}

func (l *Lines) stop(err error) {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		l.Truncated = true
	case errors.Is(err, bufio.ErrTooLong):
		l.Err = fmt.Errorf("line %d is longer than the limit of %d MiB", l.Number+1, MaxLineBytes>>20)
	case err != nil:
		l.Err = damaged(err)
	}
}

// Check returns an error unless the current line is valid text.
func (l *Lines) Check() error { return CheckLine(l.Number, l.Text) }

// Hold makes Next stay on the current line once.
func (l *Lines) Hold() { l.held = true }

// IsBlank holds for a line with nothing but separators, which is how a spreadsheet saves an empty row.
func IsBlank(line string) bool { return strings.Trim(line, " \t,;|\"\u00a0") == "" }
