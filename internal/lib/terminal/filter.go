package terminal

import (
	"io"
	"unicode/utf8"
)

// Filter returns a writer for a user's own output, such as a task's log. A file
// or a pipe gets it byte for byte. A terminal gets it as Lines, but with its
// carriage returns, which progress bars need.
func Filter(w io.Writer) io.Writer {
	if !Is(w) {
		return w
	}
	return &filter{w: w}
}

type filter struct {
	w io.Writer
	// partial is the start of a character that the next write may finish.
	partial []byte
}

func (f *filter) Write(p []byte) (int, error) {
	text := append(f.partial, p...)
	end := len(text)
	for i := max(0, end-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRune(text[i:]) {
			end = i
		}
	}
	_, err := io.WriteString(f.w, escape(string(text[:end]), "\n\t\r"))
	f.partial = append([]byte(nil), text[end:]...)
	return len(p), err
}
