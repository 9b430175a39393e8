package appmaster

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
)

// The master's behaviour is tested in package virtual, against the simulated cluster.

func TestClaimsAreRecalledOnlyAfterARestoreAndOnlyForATime(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	epoch := func(n uint64) *claims { return newClaims(dir, &allocator.Handover{Fence: &allocator.Fence{Epoch: n}}) }
	recall := func(n uint64, at time.Time) map[string]allocator.State {
		recalled, err := epoch(n).recall(at)
		require.NoError(t, err)
		states := map[string]allocator.State{}
		for id, status := range recalled {
			states[id] = status.State
		}
		return states
	}
	const running, failed = allocator.State_STATE_RUNNING, allocator.State_STATE_FAILED

	c := epoch(1)
	defer c.close()
	require.NoError(t, c.record(now, []*allocator.Status{{AllocationId: "a", State: running}, {AllocationId: "b", State: running}}))
	_, err := c.file.Write([]byte{100, 10})
	require.NoError(t, err)
	require.NoError(t, c.record(now.Add(2*claimFileSpan), []*allocator.Status{{AllocationId: "a", State: failed}}))

	require.Empty(t, recall(1, now))
	require.Equal(t, map[string]allocator.State{"a": failed, "b": running}, recall(2, now))
	require.Empty(t, recall(2, now.Add(2*defaultRetention)))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, files)
}

func TestACheckpointFromALaterUsherIsRefused(t *testing.T) {
	later, err := proto.Marshal(&Checkpoint{Format: checkpointFormat + 1})
	require.NoError(t, err)
	_, err = New(time.Now(), Config{}, &allocator.Handover{Checkpoint: later}, nil)
	require.ErrorContains(t, err, "upgrade this server")
}

func TestDiagnosticsKeepTheFacts(t *testing.T) {
	exit := "[2030-01-01 12:00:00.123]Container exited with a non-zero exit code 3. Error file: prelaunch.err.\n" +
		"Last 4096 bytes of prelaunch.err :\nLast 4096 bytes of stderr :\nno \x1b[31mdisk\n\n\n"
	require.Equal(t, "Container exited with a non-zero exit code 3. Last 4096 bytes of stderr : no [31mdisk",
		condense("[2030-01-01 12:00:00.100]Exception from container-launch.\nContainer id: container_1\nExit code: 3\n\n"+exit+exit))

	require.Equal(t, "java.io.FileNotFoundException: http://host/file",
		condense("[2030-01-01 12:00:00.100]java.lang.Wrapper\n\tat a.B.c(B.java:1)\nCaused by: java.io.FileNotFoundException: http://host/file\n\tat a.B.d(B.java:2)\n\t... 9 more\n"))

	long := condense("cause " + strings.Repeat("é", 5000) + " last words")
	require.Regexp(t, `^cause é+ \.\.\. é+ last words$`, long)
	require.Less(t, len(long), 700)
}
