package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Style is a colour or a weight of type.
type Style string

// The styles, as the parameters of their escape sequences.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Styled is a value that tables and Printf show in a style.
type Styled struct {
	style Style
	value any
}

// Of marks a value to be shown in the style.
func (s Style) Of(value any) Styled { return Styled{s, value} }

func unstyle(value any) (Style, any) {
	if styled, ok := value.(Styled); ok {
		return styled.style, styled.value
	}
	return Plain, value
}

// Is reports whether w is a terminal that understands escape sequences.
func Is(w io.Writer) bool {
	file, ok := w.(interface{ Fd() uintptr })
	return ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// Paint returns text in the style if w is a terminal and NO_COLOR is not set.
func Paint(w io.Writer, style Style, text string) string {
	if style == Plain || text == "" || !Is(w) || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
