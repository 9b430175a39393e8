//go:build e2e

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
)

func TestTheDeploymentPage(t *testing.T) {
	c := onMachines(t)
	page := manual.Read(t, "guides/run-a-cluster.md")
	hcl := page.Code("hcl")
	for _, s := range c.servers {
		config := regexp.MustCompile(`(?m)^(name +=) "one"`).ReplaceAllString(hcl[0], `$1 "`+s.name+`"`)
		config = regexp.MustCompile(`(?m)^(bind_addr +=) "10.0.0.1"`).ReplaceAllString(config, `$1 "`+s.host+`"`)
		require.NoError(t, os.WriteFile(s.config, []byte(config), 0o600))
		// Each finds its own disk at the page's data_dir.
		s.prefix = append(s.prefix, "unshare", "--mount", "sh", "-c", `mount --bind "$0" /var/lib && exec "$@"`, s.disk())
	}
	c.start(c.servers[2], c.servers[0])
	c.servers[0].WaitFor("bootstrap_expect is 3, and 2 have met")
	c.start(c.servers[1])
	c.leader()
	printed := strings.Fields(c.mustShell(page.Code("sh")[2] + `echo "$USHER_TOKEN"`))
	c.token = printed[len(printed)-1]
	c.awaitHealth()
	require.FileExists(t, filepath.Join(c.servers[0].dataDir, "server.json"))

	members := c.usher("server", "members", "-address", "10.0.0.1,10.0.0.2,10.0.0.3")
	assert.Equal(t, 3, strings.Count(members, "alive"), members)
	assert.Equal(t, 1, strings.Count(members, "leader"), members)
	c.servers[0].WaitFor(`with allocator "kubernetes", "nomad" or "yarn"`)
	admin := "export USHER_ADDR=" + urls(c.servers) + " USHER_TOKEN=" + c.token + "\n"
	refusal, err := c.shell(admin + "usher run true")
	assert.Error(t, err)
	assert.Contains(t, refusal, "allocator")

	// The page's queue needs a Nomad cluster. These machines can share a folder instead.
	queue := filepath.Join(c.dir, "queue.hcl")
	require.NoError(t, os.WriteFile(queue, []byte(hcl[1]), 0o600))
	c.usher("config", "validate", queue)
	local := fmt.Sprintf(`allocator "local" { work_dir = %q }`, filepath.Join(c.dir, "tasks"))
	require.NoError(t, os.WriteFile(queue, regexp.MustCompile(`(?s)allocator "nomad" \{.*?\}`).ReplaceAll([]byte(hcl[1]), []byte(local)), 0o600))
	assert.Contains(t, c.mustShell(admin+page.Code("sh")[3]), "hello\n")

	load := c.startLoad(50 * time.Millisecond)
	busy := func() { load.awaitProgress(20, "between restarts") }
	// The leader first is the worst order: it may hand over to the next to be stopped.
	leader := c.leader()
	for _, s := range append([]*server{leader}, c.except(leader)...) {
		busy()
		assert.Zero(t, s.Stop())
		busy()
		c.start(s)
		c.awaitHealth()
	}
	for range 3 {
		c.usher("operator", "raft", "transfer-leadership")
		busy()
	}
	load.verify()
	assert.Empty(t, load.failures)
}
