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
	doing string
	total int
	began time.Time
	shown bool
}

// NewProgress starts the clock for total steps.
func NewProgress(w io.Writer, doing string, total int) *Progress {
	return &Progress{w: w, doing: doing, total: total, began: time.Now()}
}

// Show draws the bar over its former self.
func (p *Progress) Show(done int) {
	if !Is(p.w) {
		return
	}
	width, _ := Size(p.w)
	filled := barWidth * min(done, p.total) / p.total
	line := fmt.Sprintf("%s %s%s %s", p.doing, strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), p.Estimate(done))
	// A line that wraps cannot be drawn over.
	fmt.Fprintf(p.w, "\r%.*s\x1b[K", width-1, line)
	p.shown = true
}

// Hide erases the bar, so that something else can be printed.
func (p *Progress) Hide() {
	if p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.shown = false
	}
}

// Estimate says how much is done and, once that can be guessed, how long the rest will take.
func (p *Progress) Estimate(done int) string {
	part := fmt.Sprintf("%d%%", 100*done/p.total)
	if done == 0 || done >= p.total {
		return part
	}
	left := time.Duration(float64(time.Since(p.began)) * float64(p.total-done) / float64(done))
	return fmt.Sprintf("%s, about %s left", part, Duration(left.Round(time.Second)))
}
