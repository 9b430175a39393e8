package command_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testbinary"
)

// TestGettingStarted types each of the guide's lines that follow a prompt.
func TestGettingStarted(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../website/content/guides/getting-started.md")
	require.NoError(t, err)
	agent := testbinary.StartAgent(t, "")
	jobspec := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindSubmatch(guide)[1]
	require.NoError(t, os.WriteFile(filepath.Join(agent.Dir, "hello.nomad.hcl"), jobspec, 0o600))

	var transcript string
	for _, line := range regexp.MustCompile(`(?m)^\$ (.*)`).FindAllSubmatch(guide, -1) {
		cmd := exec.Command("sh", "-c", string(line[1]))
		cmd.Dir, cmd.Env = agent.Dir, append(testbinary.Environ(), "USHER_ADDR="+agent.Address())
		shell := testbinary.Start(t, cmd)
		require.Zero(t, shell.Wait(), "%s", line[0])
		transcript += shell.Output()
	}
	assert.Regexp(t, `(?m)^ +1 +quick +web .*\n +2 +sweep `, transcript)
	assert.Contains(t, transcript, "\ndone\n")
	assert.Contains(t, transcript, "\nHello from hello\n")
}
