package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

// stallTimeout is how long a client may leave a stream unread.
const stallTimeout = 10 * time.Minute

// emptyFrame is what Nomad's clients take for a heartbeat.
var emptyFrame = []byte("{}\n")

// stream is an answer that is sent piece by piece, with a heartbeat in its
// silences. The status goes out with the first of either, so an early error can still set it.
type stream struct {
	w           http.ResponseWriter
	contentType string
	interval    time.Duration

	mu        sync.Mutex
	heartbeat *time.Timer
	started   bool
	// midLine holds a heartbeat back, which would split a frame.
	midLine bool
	closed  bool
}

func newStream(r *request, contentType string, interval time.Duration, heartbeat []byte) *stream {
	s := &stream{w: r.w, contentType: contentType, interval: interval}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heartbeat = time.AfterFunc(interval, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(heartbeat) == 0 || !s.midLine {
			_, _ = s.write(heartbeat)
		}
	})
	return s
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.midLine = !bytes.HasSuffix(data, []byte("\n"))
	return s.write(data)
}

func (s *stream) write(data []byte) (int, error) {
	if s.closed {
		return 0, http.ErrAbortHandler
	}
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", s.contentType)
	}
	s.heartbeat.Reset(s.interval)
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	written, err := s.w.Write(data)
	if err == nil {
		err = control.Flush()
	}
	return written, err
}

// send writes a value as one line of JSON.
func (s *stream) send(value any) error { return json.NewEncoder(s).Encode(value) }

// close must be called before the handler returns. It reports whether anything was sent.
func (s *stream) close() (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.heartbeat.Stop()
	return s.started
}
