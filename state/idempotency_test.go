package state_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestATokenLastsAsLongAsItsChild(t *testing.T) {
	const children = 100
	f := newFixture(t)
	f.must(registerParent("parent"))
	offer := func(id, token int) string {
		return f.must(dispatchBatch("parent", child(id, fmt.Sprint(token)))).Batch.JobIds[0]
	}
	for i := range children {
		offer(i, i)
	}
	f.reload()
	for i := range children - 1 {
		f.must(stop(fmt.Sprint("parent/", i), true))
	}
	require.Equal(t, "parent/1000", offer(1000, 0))
	f.must(stop("parent/99", false))
	require.Equal(t, "parent/99", offer(1001, 99))

	other := dispatchBatch("parent", child(1002, "99"))
	other.GetDispatchBatch().Children[0].FixedTenant = "other"
	require.Equal(t, []string{"parent/1002"}, f.must(other).Batch.JobIds)
}

func TestATokenAddsLittleToADispatch(t *testing.T) {
	const batches, children = 20, 500
	allocated := func(token func(int) string) float64 {
		f := newFixture(t)
		f.must(registerParent("parent"))
		commands := make([]*state.Command, batches)
		for batch := range commands {
			asked := make([]*state.DispatchJob, children)
			for i := range asked {
				asked[i] = child(batch*children+i, token(batch*children+i))
			}
			commands[batch] = dispatchBatch("parent", asked...)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for _, command := range commands {
			f.must(command)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / (batches * children)
	}
	without := allocated(func(int) string { return "" })
	with := allocated(func(i int) string { return fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15) })
	t.Logf("%.0f bytes a child, and %.0f with a token", without, with)
	require.Less(t, with-without, 300.0)
}
