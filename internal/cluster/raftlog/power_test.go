package raftlog

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/durable"
)

// history is one process's time with a log on a fragile disk.
type history struct {
	t      *testing.T
	random *rand.Rand
	disk   *fragileDisk
	dir    string
	// moments holds the disk as it was at each step since the last check.
	moments []*fragileDisk
}

func (h *history) openOn(disk *fragileDisk) *Log {
	l, err := openOn(durable.Disk{Files: disk}, h.dir)
	require.NoError(h.t, err)
	l.segmentBytes = 700
	return l
}

func (h *history) requireOneOf(allowed []content, found content) {
	for _, c := range allowed {
		if reflect.DeepEqual(c, found) {
			return
		}
	}
	require.Equal(h.t, allowed[len(allowed)-1], found)
}

// check cuts the power at each step of the call that has just returned, and after it. A
// call under way may or may not have had its effect, and one that has returned must have.
func (h *history) check(before []content, after content) (moments []*fragileDisk) {
	moments, h.moments = h.moments, nil
	for range 2 {
		for _, moment := range moments {
			h.requireOneOf(append(before, after), contentOf(h.t, h.openOn(moment.afterPowerFailure(h.random))))
		}
		require.Equal(h.t, after, contentOf(h.t, h.openOn(h.disk.afterPowerFailure(h.random))))
	}
	return moments
}

// requireMissed deletes a segment after a power failure.
func (h *history) requireMissed(s *segment) {
	disk := h.disk.afterPowerFailure(h.random)
	require.NoError(h.t, disk.Remove(s.file.Name()))
	_, err := openOn(durable.Disk{Files: disk}, h.dir)
	require.ErrorIs(h.t, err, ErrDamaged)
}

// live opens the log, which must hold one of some contents, and changes it until a crash
// comes in the middle of a call. It leaves the disk as the crash did, and returns what that may hold.
func (h *history) live(allowed []content, calls int) []content {
	h.disk.before = func() { h.moments = append(h.moments, h.disk.afterKill()) }
	l := h.openOn(h.disk)
	now := contentOf(h.t, l)
	h.requireOneOf(allowed, now)
	moments := h.check(allowed, now)
	for range calls {
		allowed = []content{now}
		now = change(h.t, h.random, l, now)
		moments = h.check(allowed, now)
		h.requireMissed(l.active())
	}
	// After a kill the power may still fail, and take what the next process has seen.
	if h.disk = moments[h.random.IntN(len(moments))]; h.random.IntN(3) == 0 {
		h.disk = h.disk.afterPowerFailure(h.random)
	}
	return append(allowed, now)
}

func TestNoCrashLosesWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{t: t, random: rand.New(rand.NewPCG(seed, 4)), disk: newFragileDisk(), dir: "/log"}
			allowed := []content{{}}
			for range 30 {
				allowed = h.live(allowed, h.random.IntN(8))
			}
			require.Greater(t, h.openOn(h.disk).segments[0].number, uint32(3), "segments came and went")
		})
	}
}

func TestANewLogOutlastsACrashWhileItIsMade(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		h := &history{t: t, random: rand.New(rand.NewPCG(seed, 5)), disk: newFragileDisk(), dir: "/log"}
		h.live(h.live([]content{{}}, 0), 1)
	}
}

func TestTheFoldersAboveANewLogOutlastAPowerFailure(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		h := &history{t: t, random: rand.New(rand.NewPCG(seed, 6)), disk: newFragileDisk(), dir: "/data/raft/log"}
		h.live([]content{{}}, 1)
	}
}
