package terminal

import (
	"fmt"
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

// Size returns the columns and rows of the terminal w, or else 80 and 24.
func Size(w io.Writer) (width, height int) {
	if file, ok := w.(interface{ Fd() uintptr }); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
	}
	return 80, 24
}

// Clear empties the screen, if w is a terminal.
func Clear(w io.Writer) {
	if Is(w) {
		fmt.Fprint(w, "\x1b[H\x1b[J")
	}
}

// Erase takes back the last lines printed, if w is a terminal.
func Erase(w io.Writer, lines int) {
	if Is(w) && lines > 0 {
		fmt.Fprintf(w, "\x1b[%dF\x1b[J", lines)
	}
}
