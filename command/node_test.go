package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestAFailingNvidiaSMIIsShown(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Symlink("/usr/bin/false", filepath.Join(folder, "nvidia-smi")))
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	agent := testbinary.StartAgent(t, "queue \"default\" {\n  allocator \"local\" {}\n}\n")
	agent.MustRun("run", "-name", "train", "-gpus", "1", "--", "true")

	const fault = "nvidia-smi failed (exit status 1)"
	testbinary.Wait(t, "the reason", func() bool { return strings.Contains(agent.Run("job", "explain", "train").Stdout, fault) })
	require.Contains(t, agent.Run("node", "status").Stderr, fault)
	require.Contains(t, agent.Run("node", "status", "-json").Stdout, fault)
}
