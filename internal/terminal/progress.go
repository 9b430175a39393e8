package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"
)

const barWidth = 24

// Progress is a bar on the last line of a terminal. Anything else gets nothing.
type Progress struct {
	w     io.Writer
	total int
	began time.Time
	shown bool
}

// NewProgress starts the clock for total steps.
func NewProgress(w io.Writer, total int) *Progress {
	return &Progress{w: w, total: total, began: time.Now()}
}

// Show draws the bar over its former self.
func (p *Progress) Show(done int) {
	if !Is(p.w) {
		return
	}
	width, _ := Size(p.w)
	// A line that wraps cannot be drawn over.
	fmt.Fprintf(p.w, "\r%.*s\x1b[K", width-1, progressLine(done, p.total, time.Since(p.began)))
	p.shown = true
}

// Hide erases the bar, so that something else can be printed.
func (p *Progress) Hide() {
	if p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.shown = false
	}
}

func progressLine(done, total int, elapsed time.Duration) string {
	filled := barWidth * done / total
	line := fmt.Sprintf("%s%s %s of %s", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), Number(done), Number(total))
	if done == 0 || elapsed <= 0 {
		return line
	}
	left := time.Duration(float64(elapsed) * float64(total-done) / float64(done))
	return fmt.Sprintf("%s  %s/s  %s left", line, Number(int(float64(done)/elapsed.Seconds())), Duration(left.Round(time.Second)))
}
