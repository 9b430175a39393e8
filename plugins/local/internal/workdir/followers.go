package workdir

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// followerPatience is how long a bookmark counts after its follower was cut
	// off, as by a failover, and how long a task waits for one that reads nothing.
	followerPatience = time.Minute
	// inFlight covers what has been sent to a follower but may never arrive.
	inFlight = 32 << 20

	bookmarkFormat = "%20d %20d\n" // The offset, and the second when it last moved.
)

// Bookmark keeps rotation from dropping what a follower has yet to read. It is
// a file, since the follower is served by the plugin and the log is the supervisor's.
// A nil one does nothing.
type Bookmark struct {
	file   *os.File
	offset atomic.Int64
}

// Bookmark is kept up until ctx ends, and then lapses in its own time.
func (l Log) Bookmark(ctx context.Context, offset int64) (*Bookmark, error) {
	file, err := os.OpenFile(filepath.Join(l.followers, l.key()+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	b := &Bookmark{file: file}
	b.Move(offset)
	go b.keepUp(ctx)
	return b, nil
}

func (l Log) key() string { return FileName(filepath.Base(l.alloc)+"/"+l.prefix) + "." }

func (b *Bookmark) keepUp(ctx context.Context) {
	defer b.file.Close()
	var moved, saved time.Time
	for last, ticks := int64(-1), time.Tick(200*time.Millisecond); ; {
		if offset := b.offset.Load(); offset != last {
			last, moved = offset, time.Now()
		}
		if moved.After(saved) || time.Since(saved) > followerPatience/6 {
			_, _ = fmt.Fprintf(io.NewOffsetWriter(b.file, 0), bookmarkFormat, last-inFlight, moved.Unix()) // An empty one keeps everything.
			saved = time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// Move says how far the follower has been sent.
func (b *Bookmark) Move(offset int64) {
	if b != nil {
		b.offset.Store(offset)
	}
}

// Remove is for a follower that has been sent everything.
func (b *Bookmark) Remove() {
	if b != nil {
		_ = os.Remove(b.file.Name())
	}
}

const unfollowed = math.MaxInt64

// bookmarks returns the earliest offset that any follower needs, and the
// earliest among those that are still reading. Either may be unfollowed.
func (l Log) bookmarks() (needed, awaited int64) {
	needed, awaited = unfollowed, unfollowed
	entries, _ := os.ReadDir(l.followers)
	key := l.key()
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), key) {
			continue
		}
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) > followerPatience {
			continue
		}
		offset, moved := int64(0), info.ModTime().Unix()
		content, _ := os.ReadFile(filepath.Join(l.followers, entry.Name()))
		_, _ = fmt.Sscan(string(content), &offset, &moved)
		if needed = min(needed, offset); time.Since(time.Unix(moved, 0)) < followerPatience {
			awaited = min(awaited, offset)
		}
	}
	return needed, awaited
}

// ExpireBookmarks removes those that have lapsed.
func (d Dir) ExpireBookmarks(ctx context.Context) {
	Expire(ctx, d.followers(), time.Now().Add(-followerPatience), func(string) bool { return false })
}

func (d Dir) followers() string { return d.join("control", "followers") }
