package cluster

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestReadingAheadKeepsTheOrderAndTheFault(t *testing.T) {
	for _, count := range []int{0, 1, framesAtOnce - 1, framesAtOnce, 10*framesAtOnce + 1} {
		var want, got []decoded
		for range count {
			want = append(want, decoded{frame: new(state.Frame)})
		}
		want = append(want, decoded{err: io.ErrUnexpectedEOF})
		for frame, err := range readAhead(func(yield func(*state.Frame, error) bool) {
			for i := 0; i < len(want) && yield(want[i].frame, want[i].err); i++ {
			}
		}) {
			got = append(got, decoded{frame, err})
		}
		require.Len(t, got, len(want))
		for i := range want {
			require.True(t, want[i] == got[i], "item %d of %d", i, len(want))
		}
	}
}

func TestNothingReadsOnOnceALoadIsAbandoned(t *testing.T) {
	ended := false
	for range readAhead(func(yield func(*state.Frame, error) bool) {
		for yield(new(state.Frame), nil) {
		}
		ended = true
	}) {
		break
	}
	require.True(t, ended)
}
