package cluster

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/lib/account"
)

const (
	maxStrangers = 4096
	// maxPeerHeader leaves room for those of a client's request, and for what forwarding adds.
	maxPeerHeader = 128 << 10
)

// portLimits bound the raft port, so that it cannot use up the files that the log needs.
type portLimits struct {
	// A connection is a stranger's until one of its requests names this cluster, which must be within strangerTime.
	strangers    int
	strangerTime time.Duration
	// forwarded bounds the requests in hand that other servers have passed on.
	forwarded int64
}

// defaultPortLimits leaves a third of the open files to the HTTP port, and a sixth to the disk and the plugins.
func defaultPortLimits() portLimits {
	files := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // It fails only for an unknown resource.
	return portLimits{strangers: int(min(maxStrangers, files.Cur/6)), strangerTime: rpcTimeout, forwarded: int64(files.Cur / 3)}
}

// lobby holds strangers' connections. When it is full the oldest is closed, and not
// the newest: a member names its cluster at once, so idle callers cannot keep it out.
type lobby struct {
	limits portLimits

	mu      sync.Mutex
	waiting list.List
}

type stranger struct {
	conn  net.Conn
	timer *time.Timer
	// place is nil once it has left.
	place *list.Element
}

type strangerKey struct{}

// enter is a server's ConnContext.
func (l *lobby) enter(ctx context.Context, conn net.Conn) context.Context {
	s := &stranger{conn: account.Socket(conn)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() >= l.limits.strangers {
		l.expel(l.waiting.Front().Value.(*stranger))
	}
	s.place = l.waiting.PushBack(s)
	s.timer = time.AfterFunc(l.limits.strangerTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.expel(s)
	})
	return context.WithValue(ctx, strangerKey{}, s)
}

// admit lets a request's connection stay.
func (l *lobby) admit(r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leave(r.Context().Value(strangerKey{}).(*stranger))
}

func (l *lobby) expel(s *stranger) {
	if l.leave(s) {
		_ = s.conn.Close() // Its caller may have hung up already.
	}
}

// leave reports whether the stranger was still waiting.
func (l *lobby) leave(s *stranger) bool {
	if s.place == nil {
		return false
	}
	s.timer.Stop()
	l.waiting.Remove(s.place)
	s.place = nil
	return true
}
