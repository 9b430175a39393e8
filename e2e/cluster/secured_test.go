//go:build e2e

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// shell types lines on the operator's machine. Its scp copies to a server's own folder.
func (c *cluster) shell(lines string) (string, error) {
	const scp = `scp() { to=${3#*@}; cp "$1" "$2" "${to%%:*}${to#*:/etc/usher}"; }` + "\n"
	cmd := exec.Command("sh", "-ec", scp+lines)
	cmd.Dir, cmd.Env = c.dir, append(testbinary.Environ(), "NO_PROXY=*", "no_proxy=*")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (c *cluster) mustShell(lines string) string {
	c.t.Helper()
	output, err := c.shell(lines)
	require.NoError(c.t, err, "%s\n%s", lines, output)
	return output
}

func TestTheSecurityPage(t *testing.T) {
	c := onMachines(t)
	page := manual.Read(t, "guides/secure-a-cluster.md")
	sh, hcl := page.Code("sh"), page.Code("hcl")[0]
	certify, start, bootstrap := sh[0], sh[1], sh[2]
	require.LessOrEqual(t, strings.Count(certify+start+bootstrap, "\n"), 10)

	for _, s := range c.servers {
		require.NoError(t, os.Symlink(s.dir, filepath.Join(c.dir, s.host)))
		own := strings.NewReplacer(`bind_addr = "10.0.0.1"`, fmt.Sprintf("bind_addr = %q\nname = %q", s.host, s.name), "/etc/usher", s.dir, "/var/lib/usher", s.dataDir)
		require.NoError(t, os.WriteFile(s.config, []byte(own.Replace(hcl)), 0o600))
		require.Regexp(t, `(?m)^usher agent -config /etc/usher/usher.hcl +# on `+s.host+`$`, start)
	}
	c.mustShell(certify)
	c.start(c.servers...)
	for _, s := range c.servers {
		s.WaitFor("is serving at")
	}
	anonymous, _, _ := strings.Cut(bootstrap, "\n")
	printed := strings.Fields(c.mustShell(bootstrap + `echo "$USHER_TOKEN"`))
	as := func(token string) string { return anonymous + " USHER_TOKEN=" + token + "\n" }
	admin, ada := as(printed[len(printed)-1]), as(printed[len(printed)-2])

	// The page's user has no account here, so the queue names one.
	queue := fmt.Sprintf("queue \"default\" {\ntenant_by = \"meta.team\"\nallocator \"local\" {\nwork_dir = %q\nuser = \"root\"\n}\n}\n", filepath.Join(c.dir, "tasks"))
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "queue.hcl"), []byte(queue), 0o600))
	c.mustShell(admin + "usher queue apply queue.hcl")
	for _, s := range c.servers {
		assert.Contains(t, c.mustShell(ada+"usher run -address "+s.host+" -wait -- echo sealed"), "sealed\n")
		refusal, err := c.shell(as("") + "usher run -address " + s.host + " true")
		assert.Error(t, err)
		assert.Contains(t, refusal, "token")
		assert.NotContains(t, s.Output(), "CAN RUN COMMANDS")
	}
	assert.Contains(t, c.mustShell(admin+"usher queue tenants"), "research")

	// The page's way to replace the CA, and then an election on new connections.
	c.mustShell("usher tls init -dir new 10.0.0.1 10.0.0.2 10.0.0.3\ncat new/ca.pem >> usher-tls/ca.pem")
	for round, step := range []string{"cp usher-tls/ca.pem HOST/tls", "cp new/HOST/cert.pem new/HOST/key.pem HOST/tls", "cp new/ca.pem HOST/tls"} {
		for _, s := range c.servers {
			c.mustShell(strings.ReplaceAll(step, "HOST", s.host))
			s.Signal(syscall.SIGHUP)
			testbinary.Wait(t, "the reload", func() bool { return strings.Count(s.Output(), "reloaded the certificates") > round })
			c.mustShell(ada + "usher job status -address " + s.host)
		}
	}
	c.mustShell("cp new/ca.pem usher-tls/ca.pem")
	members := c.mustShell(admin + "usher server members")
	for i, s := range c.servers {
		if regexp.MustCompile(`(?m)^` + s.name + ` +alive +leader`).MatchString(members) {
			// Whatever one of the others says from now on, it says over a new connection.
			other := c.servers[(i+1)%3]
			require.Zero(t, other.Stop())
			c.start(other)
			other.WaitFor("is serving at")
			s.Kill()
			assert.Contains(t, c.mustShell(ada+"usher run -wait -- echo renewed"), "renewed\n")
			return
		}
	}
	t.Fatal("no server leads:\n" + members)
}

func TestAServerIsNotExposedByAccident(t *testing.T) {
	c := onMachines(t)
	s := c.servers[0]
	c.mustShell("usher tls init " + s.host)
	tls := func(ports string) string {
		return fmt.Sprintf("tls {\n%s\nca_file = \"%s/ca.pem\"\ncert_file = \"%[2]s/cert.pem\"\nkey_file = \"%[2]s/key.pem\"\n}\n", ports, filepath.Join(c.dir, "usher-tls", s.host))
	}
	start := func(address, settings string) {
		require.NoError(t, os.WriteFile(s.config, fmt.Appendf(nil, "data_dir = %q\nbind_addr = %q\n%s", s.dataDir, address, settings), 0o600))
		c.start(s)
	}
	const acl = "acl { enabled = true }\n"
	for _, refused := range []struct{ address, settings, lacks string }{
		{s.host, "", "acl { enabled = true }, tls { http = true }, tls { rpc = true }"},
		{"0.0.0.0", acl + tls("http = true"), "tls { rpc = true }"},
		{"::", acl + tls("rpc = true"), "tls { http = true }"},
		{s.host, tls("http = true\nrpc = true"), "acl { enabled = true }"},
	} {
		start(refused.address, refused.settings)
		assert.Equal(t, 1, s.Wait())
		assert.Contains(t, s.Output(), "Add "+refused.lacks+" (")
		assert.NoDirExists(t, s.dataDir, "it is refused before it opens anything")
	}
	start(s.host, "insecure = true")
	s.WaitFor("is serving at")
	assert.Contains(t, s.Output(), "CAN RUN COMMANDS")
}
