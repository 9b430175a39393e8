package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// notText names the files that people mistake for a log, by their first bytes.
var notText = []struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet: unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "a spreadsheet: save it as CSV"},
	{"BZh9", "compressed with bzip2: unpack it, or use gzip"},
	{"\xfd7zXZ", "compressed with xz: unpack it, or use gzip"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it, or use gzip"},
	{gzipMagic, "compressed twice: unpack it"},
	{"\xff\xfe\x00\x00", "UTF-32: save it as UTF-8"},
	{"\x00\x00\xfe\xff", "UTF-32: save it as UTF-8"},
}

const gzipMagic = "\x1f\x8b"

// lines yields a file's lines as UTF-8, however it was saved.
type lines struct {
	scanner *bufio.Scanner
	// text is the current line, and number its place from 1.
	text   string
	number int
	// unended says that the current line is the last, and has no line break.
	unended bool
	// truncated says that a compressed file ended too soon.
	truncated bool
	held      bool
	bytes     int64
	err       error
}

func newLines(source io.Reader) (*lines, error) {
	buffered := bufio.NewReader(source)
	if head, _ := buffered.Peek(2); string(head) == gzipMagic {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		buffered = bufio.NewReader(unpacked)
	}
	head, err := buffered.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, damaged(err)
	}
	for _, kind := range notText {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return nil, errors.New("the file is " + kind.advice)
		}
	}
	l := &lines{scanner: bufio.NewScanner(decoded(buffered, head))}
	l.scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	l.scanner.Split(l.split)
	return l, nil
}

func damaged(err error) error {
	return fmt.Errorf("the file cannot be read to its end: %w", err)
}

// decoded undoes UTF-16, with or without a byte order mark.
func decoded(text io.Reader, head []byte) io.Reader {
	switch {
	case len(head) < 2:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(text)
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(text)
	}
	return text
}

// split ends a line at LF, CRLF or CR.
func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		l.unended = true
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// next moves to the next line, and reports whether there is one.
func (l *lines) next() bool {
	if l.held {
		l.held = false
		return true
	}
	if l.err != nil {
		return false
	}
	if !l.scanner.Scan() {
		l.stop(l.scanner.Err())
		return false
	}
	l.number++
	l.text = l.scanner.Text()
	if l.bytes += int64(len(l.text)); l.number > maxLines || l.bytes > maxTextBytes {
		l.err = fmt.Errorf("the log is over the limit of %d million lines or %d GiB: replay a part of it", maxLines/1_000_000, maxTextBytes>>30)
		return false
	}
	if !utf8.ValidString(l.text) {
		l.text, _ = charmap.Windows1252.NewDecoder().String(l.text) // Every byte has a meaning there.
	}
	// Joined files have a byte order mark at each seam, and DOS ends a file with Ctrl-Z.
	l.text = strings.TrimSuffix(strings.TrimPrefix(l.text, "\ufeff"), "\x1a")
	return true
}

func (l *lines) stop(err error) {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		l.truncated = true
	case errors.Is(err, bufio.ErrTooLong):
		l.err = fmt.Errorf("line %d is longer than the limit of %d MiB", l.number+1, maxLineBytes>>20)
	case err != nil:
		l.err = damaged(err)
	}
}

// hold makes next stay on the current line once.
func (l *lines) hold() { l.held = true }

// isBlank holds for a line with nothing but separators, which is how a spreadsheet saves an empty row.
func isBlank(line string) bool { return strings.Trim(line, " \t,;|\"\u00a0") == "" }
