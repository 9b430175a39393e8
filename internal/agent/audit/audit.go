// Package audit keeps a log of who changed what, as JSON lines.
package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/armon/go-metrics"
	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/terminal"
)

// maxText bounds each text that a caller chose, so that a few requests cannot rotate the log away.
const maxText = 600

// Entry is one line of the log.
type Entry struct {
	Time   time.Time `json:"time"`
	Action string    `json:"action"`
	// Status is the answer's, and 0 for what a server does by its config file.
	Status int `json:"status,omitempty"`

	// Who asked.
	User      string `json:"user,omitempty"`
	Token     string `json:"token,omitempty"`
	TokenName string `json:"token_name,omitempty"`
	Client    string `json:"client,omitempty"`
	RequestID string `json:"request_id,omitempty"`

	// What about.
	Namespace string `json:"namespace,omitempty"`
	Job       string `json:"job,omitempty"`
	Owner     string `json:"owner,omitempty"`
	Queue     string `json:"queue,omitempty"`
	Tenant    string `json:"tenant,omitempty"`
	Detail    string `json:"detail,omitempty"`
}

var lostLines = []string{"audit", "lost"}

// Log is safe for concurrent use. A nil Log keeps nothing.
type Log struct {
	settings config.Audit
	logger   hclog.Logger

	mu   sync.Mutex
	file *os.File
	size int64
	// rotates is false for a pipe or a device.
	rotates bool
	failing bool
	closed  bool
}

// Open opens the log at settings.Path, for appending.
func Open(settings config.Audit, logger hclog.Logger) (*Log, error) {
	l := &Log{settings: settings, logger: logger}
	if err := l.open(); err != nil {
		return nil, fmt.Errorf("cannot open the audit log: %w; change path in the audit block", err)
	}
	metrics.IncrCounter(lostLines, 0) // Or the first loss would not show as a rise.
	return l, nil
}

func (l *Log) open() error {
	file, err := os.OpenFile(l.settings.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// Not the file's own Stat: a link, such as /dev/stdout, must not be renamed.
	info, err := os.Lstat(l.settings.Path)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	l.file, l.size, l.rotates = file, info.Size(), info.Mode().IsRegular()
	return nil
}

// Write adds an entry. What it records has happened already, so a failure is only reported.
func (l *Log) Write(entry Entry) {
	if l == nil {
		return
	}
	entry.Time = time.Now().UTC()
	for _, text := range []*string{&entry.RequestID, &entry.Namespace, &entry.Job, &entry.Owner, &entry.Queue, &entry.Tenant, &entry.Detail} {
		if len(*text) > maxText {
			*text = strings.ToValidUTF8((*text)[:maxText], "") + "..."
		}
	}
	line, err := json.Marshal(entry)

	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		err = l.append(append(terminal.JSON(line), '\n'))
	}
	if err != nil {
		metrics.IncrCounter(lostLines, 1)
		if !l.failing {
			l.logger.Error("cannot write the audit log, so entries are being lost", "error", err)
		}
	}
	l.failing = err != nil
}

func (l *Log) append(line []byte) error {
	if l.closed {
		return os.ErrClosed
	}
	if l.file != nil && l.rotates && l.size > 0 && l.size+int64(len(line)) > int64(l.settings.RotateBytes) {
		if err := l.rotate(); err != nil {
			return err
		}
	}
	if l.file == nil {
		if err := l.open(); err != nil {
			return err
		}
	}
	written, err := l.file.Write(line)
	if err != nil && written > 0 && l.file.Truncate(l.size) == nil {
		return err // Half a line would spoil the next one too.
	}
	l.size += int64(written)
	return err
}

// rotate renames PATH to PATH.1, that to PATH.2, and so on, over the oldest.
func (l *Log) rotate() error {
	err := l.file.Close()
	l.file = nil
	for age := l.settings.RotateMaxFiles; age > 0 && err == nil; age-- {
		if err = os.Rename(l.name(age-1), l.name(age)); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return err
}

func (l *Log) name(age int) string {
	if age == 0 {
		return l.settings.Path
	}
	return fmt.Sprintf("%s.%d", l.settings.Path, age)
}

// Close closes the file.
func (l *Log) Close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.file == nil {
		return nil
	}
	return l.file.Close()
}
