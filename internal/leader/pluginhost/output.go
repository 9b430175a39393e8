package pluginhost

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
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
		o.logger.Log(splitLevel(oneLine(string(line), maxLineBytes)))
	case o.lines == linesPerSecond+1:
		o.flooded(fmt.Errorf("the plugin floods its output: lines beyond %d a second are dropped", linesPerSecond))
	}
}

// levelTag matches a tag such as [WARN], perhaps after a timestamp, or the level in hclog's JSON.
var levelTag = regexp.MustCompile(`(?i)^(?:[\d\s:/.+TZ-]*\[(trace|debug|info|warn|error)(?:ing)?\]\s*|\{"@level":"(\w+)")`)

// splitLevel takes a line's own level and time off it, since the log adds both.
func splitLevel(line string) (hclog.Level, string) {
	switch match := levelTag.FindStringSubmatch(line); {
	case match == nil:
		return hclog.Info, line
	case match[1] == "":
		return cmp.Or(hclog.LevelFromString(match[2]), hclog.Info), line
	default:
		return hclog.LevelFromString(match[1]), line[len(match[0]):]
	}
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
func (o *output) stream() *lineSplitter { return &lineSplitter{emit: o.line} }

// follow logs one of the plugin's streams to its end, where a line may lack its newline.
func (o *output) follow(stream io.Reader) {
	lines := o.stream()
	_, _ = io.Copy(lines, stream)
	o.line(lines.pending)
}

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
