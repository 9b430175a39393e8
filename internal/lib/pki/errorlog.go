package pki

import (
	"io"
	"log"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// handshakeLogInterval keeps strangers from filling the log.
const handshakeLogInterval = 30 * time.Second

// ErrorLog returns an http.Server's ErrorLog, which warns of failed handshakes only now and then.
func ErrorLog(logger hclog.Logger) *log.Logger { return log.New(&errorLog{logger: logger}, "", 0) }

type errorLog struct {
	logger hclog.Logger
	mu     sync.Mutex
	warned time.Time
}

func (l *errorLog) Write(line []byte) (int, error) {
	message := strings.TrimSpace(string(line))
	failure, ok := strings.CutPrefix(message, "http: TLS handshake error from ")
	if !ok {
		l.logger.Warn(message)
		return len(line), nil
	}
	caller, cause, _ := strings.Cut(failure, ": ")
	l.mu.Lock()
	defer l.mu.Unlock()
	level := hclog.Debug
	// A load balancer's check connects and hangs up.
	if cause != io.EOF.Error() && time.Since(l.warned) >= handshakeLogInterval {
		level, l.warned = hclog.Warn, time.Now()
	}
	l.logger.Log(level, "a TLS handshake failed", "caller", caller, "cause", cause)
	return len(line), nil
}
