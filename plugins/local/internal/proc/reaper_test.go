package proc

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStartedProcessHasTheIDThatTheKernelGivesIt(t *testing.T) {
	reaper, err := NewReaper()
	require.NoError(t, err)
	null, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer null.Close()
	for i := range uint64(100) {
		process, err := reaper.Start(Spec{Path: "/bin/sleep", Argv: []string{"sleep", "60"}, Stdio: [3]*os.File{null, null, null}, Mark: 1<<61 + i})
		require.NoError(t, err)
		found := identify(process.ID.Pid)
		process.Kill()
		process.Wait(0)
		require.NotEmpty(t, found.Born)
		require.Equal(t, found, process.ID)
	}
}
