package agent_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestTasksAndOtherUsersGetNothingOfTheServers(t *testing.T) {
	t.Parallel()
	a := testbinary.NewAgent(t)
	a.Configure("audit { enabled = true }\nserver {\n  snapshot_interval = \"10ms\"\n  snapshot_threshold = 1\n}\n")
	// The worst that an operator can do: an open folder, and no umask.
	require.NoError(t, os.Mkdir(a.DataDir, 0o755))
	cmd := exec.Command("sh", "-c", `umask 0 && exec usher agent -config "$0"`, a.ConfigFile)
	cmd.Dir, cmd.Env = a.Dir, append(testbinary.Environ(), "TMPDIR="+a.Dir, "NOMAD_TOKEN=inherited", "USHER_TOKEN=inherited", "LANG=inherited", "OTHER=inherited")
	a.Process = testbinary.Start(t, cmd)
	a.WaitForLeader()

	environment := a.MustRun("run", "-wait", "--", "env")
	assert.Contains(t, environment, "NOMAD_JOB_ID=")
	assert.NotContains(t, environment, "inherited")

	testbinary.Wait(t, "a snapshot", func() bool {
		found, _ := filepath.Glob(a.DataDir + "/raft/snapshots/*/state.bin")
		return len(found) > 0
	})
	require.Zero(t, a.Stop())
	require.FileExists(t, filepath.Join(a.DataDir, "audit.log"))
	require.NoError(t, filepath.Walk(a.DataDir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil || path == a.DataDir:
			return err
		case info.IsDir() && info.Mode()&0o077 == 0:
			return fs.SkipDir
		}
		// Another user may pass through a folder, on the way to a task of theirs, but not list it.
		assert.Zero(t, info.Mode()&0o066, "%s is %s", path, info.Mode())
		return nil
	}))
}

// spellings are the ways in which a careless format or encoder would print a secret.
func spellings(secret string) []string {
	bytes := []byte(secret)
	whole := bytes[:len(bytes)/3*3] // Base64 of the rest depends on what follows.
	return []string{secret, hex.EncodeToString(bytes), base64.StdEncoding.EncodeToString(whole), strings.Trim(fmt.Sprintf("%d", bytes), "[]")}
}

func TestEngineTokensStayOutOfLogsMetricsAndAnswers(t *testing.T) {
	t.Parallel()
	// The last is the password in each of the simulated cluster's tokens.
	const fromFile, fromEnvironment, fromYARN = "secret-from-a-file", "secret-from-the-environment", "simulated-token-password"
	var refusedFile, refusedEnvironment atomic.Bool
	nomad := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusedFile.CompareAndSwap(false, r.Header.Get("X-Nomad-Token") == fromFile)
		refusedEnvironment.CompareAndSwap(false, r.Header.Get("X-Nomad-Token") == fromEnvironment)
		http.Error(w, "Permission denied", http.StatusForbidden)
	}))
	t.Cleanup(nomad.Close)

	a := testbinary.NewAgent(t)
	require.NoError(t, os.WriteFile(filepath.Join(a.Dir, "token"), []byte(fromFile), 0o600))
	a.Env = []string{"NOMAD_TOKEN=" + fromEnvironment}
	a.Configure(fmt.Sprintf(`log_level = "trace"
audit { enabled = true }
queue "file" {
  allocator "nomad" {
    address    = %q
    token_file = "%s/token"
  }
}
queue "environment" {
  allocator "nomad" { address = %[1]q }
}
queue "default" {
  allocator "yarnsim" {
    work_dir           = "%[2]s/yarn"
    heartbeat_interval = "20ms"
  }
}`, nomad.URL, a.Dir))
	a.Start()
	a.WaitForLeader()
	a.MustRun("run", "-wait", "-name", "job", "-meta", "usher_sim_duration=1ms", "--", "true")
	testbinary.Wait(t, "both tokens to be tried", func() bool { return refusedFile.Load() && refusedEnvironment.Load() })
	a.WaitFor("the token was refused")
	stored, err := os.ReadFile(filepath.Join(a.DataDir, "raft", "log", "0000000001.wal"))
	require.NoError(t, err)
	require.False(t, strings.Contains(string(stored), fromYARN), "the next leader's copy of YARN's token is sealed")

	audit, err := os.ReadFile(filepath.Join(a.DataDir, "audit.log"))
	require.NoError(t, err)
	shown := map[string]string{"the audit log": string(audit)}
	for _, path := range []string{
		"metrics", "metrics?format=prometheus", "agent/self", "operator/plugins", "queues", "nodes",
		"queue?node_pool=default", "queue?node_pool=file", "queue?node_pool=environment",
		"job/job", "job/job/allocations", "job/job/evaluations", "job/job/explain",
	} {
		shown[path] = get(t, a.Address()+"/v1/"+path)
	}
	require.Zero(t, a.Stop())
	shown["the log"] = a.Output()
	for where, text := range shown {
		for _, secret := range []string{fromFile, fromEnvironment, fromYARN} {
			for _, spelling := range spellings(secret) {
				assert.NotContains(t, text, spelling, where)
			}
		}
	}
}
