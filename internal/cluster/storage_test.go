package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

func TestAServerThatLostAFileOfItsLogSaysWhatToDo(t *testing.T) {
	t.Parallel()
	n := form(t, 1, patient)[0]
	var segments []string
	for i := 0; len(segments) < 2; i++ {
		require.Less(t, i, 100, "the log never began a second file")
		command := putNamespace("large")
		command.RequestId = fmt.Sprintf("%d%1000000d", i, 0)
		_, err := n.Apply(t.Context(), command)
		require.NoError(t, err)
		segments, _ = filepath.Glob(n.disk.dir.raftPath(logDir, "*.wal"))
	}
	write(t, n, "kept")
	require.NoError(t, n.Close())

	for _, segment := range segments {
		require.NoError(t, os.Rename(segment, segment+".aside"))
		_, err := Open(n.opts, state.NewStore(access.Guard))
		require.ErrorContains(t, err, damageAdvice, segment)
		require.NoError(t, os.Rename(segment+".aside", segment))
	}
	eventually(t, "the write is back", has(reopen(t, n), "kept"))
}
