package workdir

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// heard is a log as read, with where it was said to go on.
type heard struct {
	bytes.Buffer
	at []int64
}

func (h *heard) At(offset int64) error {
	h.at = append(h.at, offset)
	return nil
}

func read(t *testing.T, log Log) *heard {
	out := new(heard)
	require.NoError(t, log.CopyTo(out, 0))
	return out
}

// writeAway returns a channel that is closed when the write has returned.
func writeAway(w *LogWriter, text string) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = w.Write([]byte(text))
	}()
	return done
}

func awaitLog(t *testing.T, log Log, want string) {
	t.Helper()
	require.Eventually(t, func() bool { return read(t, log).String() == want }, time.Minute, time.Millisecond, "waiting for %q", want)
}

func TestATaskWaitsForAFollowerThatIsFarBehind(t *testing.T) {
	log := newDir(t).Log("a", "main", false)
	bookmark, err := log.Bookmark(t.Context(), 0)
	require.NoError(t, err)
	w := log.Writer(2, 2)
	w.backlog = 4
	done := writeAway(w, "aabbccddeeffgg")
	awaitLog(t, log, "aabbccdd")
	bookmark.Move(inFlight + 2)
	awaitLog(t, log, "bbccddee")
	w.Hurry()
	<-done
	require.NoError(t, w.Close())
	require.Equal(t, "bbccddeeffgg", read(t, log).String())

	bookmark.Remove()
	awaitLog(t, log, "ffgg")
	require.Equal(t, []int64{10}, read(t, log).at)
}

func TestAFollowerThatHasStalledOrGoneHoldsNoTaskUp(t *testing.T) {
	for name, test := range map[string]struct {
		silence time.Duration
		kept    string
	}{"stalled": {0, "ddeeffgg"}, "gone": {time.Hour, "ffgg"}} {
		log := newDir(t).Log("a", "main", false)
		path, then := filepath.Join(log.followers, log.key()+"x"), time.Now().Add(-test.silence)
		require.NoError(t, os.WriteFile(path, []byte("0 1"), 0o600))
		require.NoError(t, os.Chtimes(path, then, then))
		w := log.Writer(2, 2)
		w.backlog, w.expecting = 4, time.Time{}
		<-writeAway(w, "aabbccddeeffgg")
		require.Equal(t, test.kept, read(t, log).String(), name)
	}
}

func TestNothingIsDroppedWhileAFollowerMayBeOnItsWay(t *testing.T) {
	log := newDir(t).Log(strings.Repeat("a", 200), strings.Repeat("t", 200), false)
	w := log.Writer(2, 2)
	w.expecting = time.Now().Add(time.Hour)
	done := writeAway(w, "aabbccdd")
	awaitLog(t, log, "aabb")
	_, err := log.Bookmark(t.Context(), 0)
	require.NoError(t, err)
	<-done
	require.Equal(t, "aabbccdd", read(t, log).String())
}
