package httpapi

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLongReadsShareHalfOfATurnAndShortOnesDoNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &readers{turns: make(chan struct{}, 1)}
		const row = 10 * time.Microsecond
		read := func(rows int) time.Duration {
			began, p := time.Now(), pace{readers: all}
			defer p.yield()
			for range rows {
				assert.NoError(t, p.spend(t.Context(), 1))
				time.Sleep(row)
			}
			return time.Since(began)
		}
		assert.Equal(t, 10_000*row, read(10_000), "a lone reader is not slowed")

		var flood sync.WaitGroup
		began := time.Now()
		for range 20 {
			flood.Go(func() { read(10_000) })
		}
		time.Sleep(time.Second)
		assert.Equal(t, freeRows*row, read(freeRows))
		flood.Wait()
		assert.InDelta(t, 0.5, float64(20*10_000*row)/float64(time.Since(began)), 0.03)
	})
}
