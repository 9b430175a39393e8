//go:build e2e

package nomadcli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// cli runs Nomad's CLI against one address, and returns all that it printed.
func cli(t *testing.T, address, token, line string) (string, error) {
	command := exec.Command(nomadagent.Binary(t), strings.Fields(line)...)
	command.Dir = "testdata"
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "NOMAD_ADDR=" + address, "NOMAD_TOKEN=" + token}
	output, err := command.CombinedOutput()
	return string(output), err
}

func mustCLI(t *testing.T, address, token, line string) string {
	t.Helper()
	output, err := cli(t, address, token, line)
	require.NoError(t, err, "nomad %s\n%s", line, output)
	return output
}

func TestAnyServerWillDo(t *testing.T) {
	nomadagent.Binary(t)
	work := filepath.Join(testbinary.TempDir(t), "tasks")
	servers := []*testbinary.Agent{testbinary.NewAgent(t), testbinary.NewAgent(t), testbinary.NewAgent(t)}
	for _, server := range servers {
		server.Configure(fmt.Sprintf(`server {
  bootstrap_expect = 3
  retry_join       = [%q, %q, %q]
}
queue "default" {
  allocator "local" { work_dir = %q }
}`, servers[0].RaftAddress(), servers[1].RaftAddress(), servers[2].RaftAddress(), work))
		server.Start()
	}
	var leader int
	testbinary.Wait(t, "three voters and a leader", func() bool {
		leader = slices.IndexFunc(servers, func(s *testbinary.Agent) bool { return s.Leader() == s.RaftAddress() })
		peers, _ := cli(t, servers[0].Address(), "", "operator raft list-peers")
		return leader >= 0 && strings.Count(peers, "true") == 3
	})
	follower := servers[(leader+1)%3].Address()
	client, err := api.NewClient(api.Config{Address: servers[leader].Address() + "," + follower})
	require.NoError(t, err)
	direct, err := nomad.NewClient(&nomad.Config{Address: follower})
	require.NoError(t, err)
	events, err := direct.EventStream().Stream(t.Context(), map[nomad.Topic][]string{nomad.TopicJob: {"sweep"}}, 0, nil)
	require.NoError(t, err)

	mustCLI(t, follower, "", "job run sweep.nomad.hcl")
	assert.Equal(t, "JobRegistered", (<-events).Events[0].Type)
	output := mustCLI(t, follower, "", "job dispatch -meta rate=1 sweep payload.txt")
	assert.Contains(t, output, "created")
	assert.NotContains(t, output, "/ui/", "there is no such page to link to")
	child := strings.Fields(output[strings.Index(output, "sweep/dispatch-"):])[0]
	result, err := client.Wait(t.Context(), child)
	require.NoError(t, err)
	assert.Equal(t, api.Succeeded, result.Outcome)
	assert.Contains(t, mustCLI(t, follower, "", "alloc logs -job "+child), "rate 1\nthe payload")

	stale := &nomad.QueryOptions{AllowStale: true}
	_, _, err = direct.Jobs().Info("sweep", stale)
	assert.NoError(t, err)
	nodes, _, err := direct.Nodes().List(stale)
	assert.NoError(t, err, "what only the leader knows is asked of it, stale or not")
	assert.Len(t, nodes, 1)

	servers[leader].Kill()
	_, _, err = client.Nomad().Jobs().Dispatch("sweep", map[string]string{"rate": "2"}, []byte("more"), "", nil)
	require.NoError(t, err)
	children, _, err := client.Nomad().Jobs().PrefixList("sweep/")
	require.NoError(t, err)
	assert.Len(t, children, 2)
}
