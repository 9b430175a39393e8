package testbinary

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKillUnderEndsOrphansAndSparesNeighbours(t *testing.T) {
	root := TempDir(t)
	for _, dir := range []string{root + "/a", root + "/ab"} {
		require.NoError(t, os.Mkdir(dir, 0o700))
		orphaning := exec.Command("sh", "-c", "sleep 600 &")
		orphaning.Dir = dir
		require.NoError(t, orphaning.Run())
		require.Len(t, ProcessesUnder(dir), 1)
	}
	require.NoError(t, KillUnder(root+"/a"))
	assert.Empty(t, ProcessesUnder(root+"/a"))
	assert.Len(t, ProcessesUnder(root+"/ab"), 1)
}
