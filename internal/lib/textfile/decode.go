package textfile

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or UTF-16 that starts with a byte order mark, and drops
// the mark. What is neither comes through as it is, for CheckLine to find.
func Decode(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// IsText reports whether decoded bytes are valid text.
func IsText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// CheckLine returns an error unless a decoded line is valid text.
func CheckLine(number int, line string) error {
	if IsText(line) {
		return nil
	}
	return fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", number)
}
