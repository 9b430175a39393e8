package hcltext

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/usher/usher/internal/lib/textfile"
)

// MaxBytes is the size of the largest file or text that is read.
const MaxBytes = 1 << 20

var errTooLarge = fmt.Errorf("the text is larger than the limit of %d MiB", MaxBytes>>20)

// ReadFile reads a file, and gives up as soon as it is larger than MaxBytes.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return data, err
}

// Clean turns text as editors save it into UTF-8 with no byte order mark and
// with "\n" line ends, so that a heredoc holds the same script either way.
func Clean(data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(textfile.Decode(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		if bytes.IndexByte(data, '\n') < 0 {
			data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
		}
	}
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		if err := textfile.CheckLine(number, line); err != nil {
			return nil, err
		}
	}
	return data, nil
}
