//go:build e2e

package plugins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestApplyRefusesAPluginThatAVoterLacks(t *testing.T) {
	t.Parallel()
	agents := []*testbinary.Agent{testbinary.NewAgent(t), testbinary.NewAgent(t), testbinary.NewAgent(t)}
	for _, a := range agents {
		a.Configure(fmt.Sprintf("plugin_dir = %q\nserver {\n bootstrap_expect = 3\n retry_join = [%q, %q, %q]\n}",
			a.Dir, agents[0].RaftAddress(), agents[1].RaftAddress(), agents[2].RaftAddress()))
		a.Start()
	}
	agents[0].WaitForLeader()
	eventually(t, func(c *assert.CollectT) {
		servers := list[api.ServerPlugins](t, agents[0], "plugin", "status")
		assert.Len(c, slices.DeleteFunc(servers, func(s api.ServerPlugins) bool { return !s.Voter || s.Error != "" }), 3)
	})
	leader := agents[0].Leader()
	i := slices.IndexFunc(agents, func(a *testbinary.Agent) bool { return a.RaftAddress() != leader })
	lacking, a := agents[i], agents[(i+1)%3]
	rogue.Install(t, a.Dir, "rogue")
	rogue.Install(t, agents[(i+2)%3].Dir, "rogue")

	file := filepath.Join(a.Dir, "queue.hcl")
	queue := "queue \"default\" {\n allocator \"local\" { work_dir = %q }\n weight \"rogue\" { weight = %d }\n}"
	workDir := testbinary.TempDir(t)
	apply := func(weight int, flags ...string) testbinary.Result {
		require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, queue, workDir, weight), 0o600))
		return a.Run(append([]string{"queue", "apply", file}, flags...)...)
	}
	refused := apply(1)
	require.Equal(t, 1, refused.ExitCode)
	require.Regexp(t, `queue.hcl:3: server `+lacking.Name+` could not run weight plugin "rogue".*-force`, refused.Stderr)
	require.Zero(t, apply(1, "-force").ExitCode)

	plugin := rogue.Install(t, lacking.Dir, "rogue")
	require.Zero(t, apply(2).ExitCode)
	require.Contains(t, a.MustRun("plugin", "status"), plugin.Path)

	lacking.Kill()
	require.Zero(t, apply(3).ExitCode, "a dead voter must not freeze the config")
	require.Regexp(t, lacking.Name+" .* unreachable", a.MustRun("plugin", "status"))
}
