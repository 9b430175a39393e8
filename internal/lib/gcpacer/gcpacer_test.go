package gcpacer

import (
	"context"
	"math"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAQuietServerGivesMemoryBackOnceAndThenRests(t *testing.T) {
	var p pacer
	u, now := usage{live: 2000 << 20, held: 2600 << 20}, time.Unix(1, 0)
	// run returns the last pace, and how often memory was given back.
	run := func(length time.Duration, bytesPerSecond int64) (last pace, releases int) {
		for range length / time.Second {
			now, u.allocated = now.Add(time.Second), u.allocated+bytesPerSecond
			if last = p.next(u, now); last.release {
				releases++
			}
		}
		return last, releases
	}
	flooded, releases := run(time.Minute, 100<<20)
	assert.Equal(t, pace{percent: leastPercent, limit: math.MaxInt64}, flooded)
	assert.Zero(t, releases)

	resting, releases := run(time.Hour, 20<<10)
	assert.Equal(t, pace{percent: -1, limit: 3600 << 20}, resting)
	assert.Equal(t, 1, releases)

	_, releases = run(time.Hour, 50<<10)
	assert.Equal(t, 1, releases, "a trickle's garbage is collected once it has added up")
	woken, _ := run(time.Second, 100<<20)
	assert.Equal(t, flooded, woken)
}

func TestASmallHeapIsNotCollectedAllTheTime(t *testing.T) {
	var p pacer
	u, now := usage{live: 64 << 20}, time.Unix(1, 0)
	percentAfter := func(allocated int64) int {
		now, u.allocated = now.Add(interval), u.allocated+allocated
		return p.next(u, now).percent
	}
	assert.Equal(t, leastPercent, percentAfter(0))
	assert.Equal(t, 200, percentAfter(128<<20), "once in an interval is enough")
	assert.Equal(t, 300, percentAfter(1<<30), "but not at any price")
	assert.Equal(t, leastPercent, percentAfter(10<<20))
	u.live = 16 << 20
	assert.Equal(t, 200, percentAfter(10<<20))
}

func TestGarbageNeverOutgrowsAContainer(t *testing.T) {
	var p pacer
	u, now := usage{live: 100e6, held: 120e6, memory: 200e6}, time.Unix(1, 0)
	assert.EqualValues(t, 170e6, p.next(u, now).limit, "at work")
	assert.Equal(t, pace{percent: -1, limit: 170e6}, p.next(u, now.Add(quietFor)), "at rest")
	assert.Greater(t, read().memory, read().held, "this process's own memory is found")
}

func TestALimitOnDataCountsAsAContainer(t *testing.T) {
	var was syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_DATA, &was))
	all := findMemory()
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: uint64(all), Max: was.Max}))
	defer func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &was)) }()
	assert.Equal(t, all/4*3, findMemory())
}

func TestTheCollectorIsLeftAsItWasFound(t *testing.T) {
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	t.Setenv("GOMEMLIMIT", "")
	t.Setenv("GOGC", "50")
	Run(t.Context()) // It returns at once.

	t.Setenv("GOGC", "")
	ctx, stop := context.WithCancel(t.Context())
	go Run(ctx)
	require.Eventually(t, func() bool { return percent() == mostPercent }, time.Minute, time.Millisecond)
	stop()
	require.Eventually(t, func() bool { return percent() == 100 }, time.Minute, time.Millisecond)
}
