package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestAFewEntriesThatChangeManyRowsCallForASnapshot(t *testing.T) {
	var u unsaved
	u.count(&state.Changes{Index: 1000, Restored: true})
	assert.False(t, u.claim(1099, 100))
	u.count(&state.Changes{Jobs: make([]state.Change[state.Job], 60), Allocations: make([]state.Change[state.Allocation], 40)})
	assert.True(t, u.shrinking())
	u.count(&state.Changes{Jobs: slices.Repeat([]state.Change[state.Job]{{After: new(state.Job)}}, 100)})
	assert.False(t, u.shrinking())
	assert.True(t, u.claim(1001, 100))
	assert.False(t, u.claim(1100, 100))
	assert.True(t, u.claim(1101, 100))
}

func TestTheLogBehindASnapshotIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	const entries, size = 40, 400_000
	leader := form(t, 1, patient, func(o *Options) { o.SnapshotInterval, o.SnapshotThreshold = 10*time.Millisecond, entries })[0]
	for i := range entries {
		command := putNamespace("one")
		command.RequestId = fmt.Sprintf("%d%*d", i, size, 0)
		_, err := leader.Apply(t.Context(), command)
		require.NoError(t, err)
	}
	eventually(t, "the log is cut, though it has far fewer than trailing_logs", func() bool {
		first, _ := leader.disk.log.FirstIndex()
		return first > (entries-trailingBytes/size)/2
	})
}
