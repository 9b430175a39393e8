// Package terminal prints for people: tables, colour, quantities, and users'
// text in a form that cannot steer the terminal.
package terminal

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns s on one line, with control characters and invalid UTF-8
// written as escapes.
func Text(s string) string { return escape(s, "") }

// Lines is Text for a message that keeps its line breaks and tabs.
func Lines(s string) string { return escape(s, "\n\t") }

func escape(s, kept string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if (r == utf8.RuneError && size == 1) || (steers(r) && !strings.ContainsRune(kept, r)) {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// steers reports whether r can move the cursor, start an escape sequence or reorder a line.
func steers(r rune) bool {
	return unicode.IsControl(r) || (r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// JSON escapes the control characters that encoding/json lets through. The
// result decodes to the same value.
func JSON(encoded []byte) []byte {
	out := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r > '~' && steers(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// Printf is fmt.Fprintf, except that arguments print as Text, and Styled ones
// in their colour if w shows colour.
func Printf(w io.Writer, format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = operand{arg, w}
	}
	fmt.Fprintf(w, format, safe...)
}

type operand struct {
	value any
	w     io.Writer
}

// Format implements fmt.Formatter.
func (o operand) Format(f fmt.State, verb rune) {
	style, value := unstyle(o.value)
	fmt.Fprint(f, Paint(o.w, style, Text(fmt.Sprintf(fmt.FormatString(f, verb), value))))
}
