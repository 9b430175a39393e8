package pluginhost

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
)

const (
	maxLineBytes   = 2000
	linesPerSecond = 200
	// maxTextBytes bounds a plugin's words in a reason or a status.
	maxTextBytes = 300
)

// output passes what a plugin prints to the log, at a bounded rate.
type output struct {
	logger hclog.Logger
	// flooded is told, at most once a second, that lines are being dropped.
	flooded func(error)

	mu     sync.Mutex
	second time.Time
	lines  int
	last   []byte
	// crash is the first line of a Go crash report, whose last line says nothing.
	crash string
}

func (o *output) line(line []byte) {
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = append(o.last[:0], line...)
	if bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: ")) {
		o.crash = string(line)
	}
	if now := time.Now(); now.Sub(o.second) >= time.Second {
		o.second, o.lines = now, 0
	}
	switch o.lines++; {
	case o.lines <= linesPerSecond:
		text := oneLine(string(line), maxLineBytes)
		o.logger.Log(levelOf(text), text)
	case o.lines == linesPerSecond+1:
		o.flooded(fmt.Errorf("the plugin floods its output: lines beyond %d a second are dropped", linesPerSecond))
	}
}

// levelOf honours a tag such as [WARN] near the start of a line, or hclog's JSON.
func levelOf(line string) hclog.Level {
	start := strings.ToLower(line[:min(len(line), 48)])
	for level := hclog.Trace; level <= hclog.Error; level++ {
		if strings.Contains(start, "["+level.String()) || strings.Contains(start, `"@level":"`+level.String()) {
			return level
		}
	}
	return hclog.Info
}

// lastWords returns the likeliest cause of an exit, to append to a message.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.crash != "":
		return ": " + oneLine(o.crash, maxTextBytes)
	case len(o.last) > 0:
		return " after printing: " + oneLine(string(o.last), maxTextBytes)
	}
	return ""
}

// stream returns a writer for one of the plugin's streams.
func (o *output) stream() io.Writer { return &lineSplitter{emit: o.line} }

// lineSplitter emits whole lines, and breaks those longer than maxLineBytes.
type lineSplitter struct {
	emit    func([]byte)
	pending []byte
}

func (s *lineSplitter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		part, _, ended := bytes.Cut(rest[:min(len(rest), maxLineBytes-len(s.pending))], []byte("\n"))
		s.pending, rest = append(s.pending, part...), rest[len(part):]
		if ended {
			rest = rest[1:]
		}
		if ended || len(s.pending) == maxLineBytes {
			s.emit(s.pending)
			s.pending = s.pending[:0]
		}
	}
	return len(data), nil
}

// oneLine makes a plugin's text safe for a log, a table or a terminal.
func oneLine(text string, limit int) string {
	if len(text) > limit {
		for limit > 0 && !utf8.RuneStart(text[limit]) {
			limit--
		}
		text = text[:limit] + "..."
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text))
}
