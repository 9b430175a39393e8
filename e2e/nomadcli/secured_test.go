//go:build e2e

package nomadcli

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/lib/pki/pkitest"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestNomadsCLIOverTLS(t *testing.T) {
	binary, certificates, server := nomadagent.Binary(t), pkitest.New(t), testbinary.NewAgent(t)
	server.Configure("acl { enabled = true }\n" + certificates.HCL("verify_https_client = true"))
	server.Start()
	server.WaitFor("is serving at")
	files := certificates.Of("client")
	settings := func(prefix string) []string {
		return []string{
			prefix + "_ADDR=" + strings.Replace(server.Address(), "http", "https", 1), prefix + "_CACERT=" + files.CAFile,
			prefix + "_CLIENT_CERT=" + files.CertFile, prefix + "_CLIENT_KEY=" + files.KeyFile,
		}
	}
	server.Env = settings("USHER")
	token := strings.TrimSpace(server.MustRun("acl", "bootstrap"))
	server.Env = append(server.Env, "USHER_TOKEN="+token)
	nomad := func(line string) string {
		t.Helper()
		command := exec.Command(binary, strings.Fields(line)...)
		command.Dir, command.Env = "testdata", append(settings("NOMAD"), "PATH="+os.Getenv("PATH"), "NOMAD_TOKEN="+token)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "nomad %s\n%s", line, output)
		return string(output)
	}

	nomad("job run sweep.nomad.hcl")
	output := nomad("job dispatch -meta rate=1 sweep payload.txt")
	child := strings.Fields(output[strings.Index(output, "sweep/dispatch-"):])[0]
	server.MustRun("job", "wait", child)
	assert.Contains(t, nomad("job status "+child), "complete")
	assert.Contains(t, nomad("alloc logs -job "+child), "rate 1\nthe payload")
	nomad("job stop -purge -detach sweep")
}
