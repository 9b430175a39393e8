// Package textfile reads text of any length as people save it: gzipped or not,
// with or without a byte order mark, with any line ends, and with cells as spreadsheets quote them.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// notText names the files that people mistake for text, by their first bytes.
var notText = []struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet: unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "a spreadsheet: save it as CSV"},
	{"BZh9", "compressed with bzip2: unpack it, or use gzip"},
	{"\xfd7zXZ", "compressed with xz: unpack it, or use gzip"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it, or use gzip"},
	{gzipMagic, "compressed twice: unpack it"},
}

const gzipMagic = "\x1f\x8b"

// Open returns a file's text, unpacked and decoded.
func Open(source io.Reader) (*bufio.Reader, error) {
	text := bufio.NewReader(source)
	if head, _ := text.Peek(2); string(head) == gzipMagic {
		unpacked, err := gzip.NewReader(text)
		if err != nil {
			return nil, damaged(err)
		}
		text = bufio.NewReader(unpacked)
	}
	head, err := text.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, damaged(err)
	}
	for _, kind := range notText {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return nil, errors.New("the file is " + kind.advice)
		}
	}
	return bufio.NewReader(Decode(text)), nil
}

func damaged(err error) error {
	return fmt.Errorf("the file cannot be read to its end: %w", err)
}
