// Package textfile reads text of any length as people save it: gzipped or not,
// in UTF-8 or UTF-16, with any line ends, and with cells as spreadsheets quote them.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// notText names the files that people mistake for text, by their first bytes.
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

const byteOrderMark = "\ufeff"

// Open returns a file's text, unpacked, out of UTF-16, and without a byte order mark.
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
	if decoder := UTF16(head); decoder != nil {
		return bufio.NewReader(decoder.Reader(text)), nil
	}
	if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		_, _ = text.Discard(len(byteOrderMark)) // It is in the buffer.
	}
	return text, nil
}

func damaged(err error) error {
	return fmt.Errorf("the file cannot be read to its end: %w", err)
}

// UTF16 returns a decoder if a text that starts so is UTF-16, with or without a byte order mark, and otherwise nil.
func UTF16(head []byte) *encoding.Decoder {
	switch {
	case len(head) < 2:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	}
	return nil
}
