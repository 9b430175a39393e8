//go:build e2e

package yarn_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

// nodesRecover is whether the NodeManagers can outlive a restart, which takes LevelDB's native code.
const nodesRecover = runtime.GOARCH == "amd64"

func run(rig *conformance.Rig, task *nomad.Task) *allocator.Allocation {
	allocation := rig.Place(task)
	rig.Start(allocation)
	return allocation
}

// nodeOf returns the number of the node that a status names, from 0.
func nodeOf(status *allocator.Status) int {
	if strings.HasPrefix(status.Details["node"], "127.0.0.2:") {
		return 1
	}
	return 0
}

func (c cluster) logsOf(status *allocator.Status) string {
	return filepath.Join(c.NodeDir(nodeOf(status)), "logs", status.Details["application"], status.Details["container"])
}

func awaitFile(t *testing.T, path string) (content []byte) {
	testbinary.Wait(t, path, func() bool {
		content, _ = os.ReadFile(path)
		return len(content) > 0
	})
	return content
}

func (c cluster) exitCodes(t *testing.T) {
	rig := c.lead(t)
	status := rig.Await(run(rig, shell("echo hunter2 >&2; exit 154")).Id, failed)
	require.EqualValues(t, 154, status.Tasks[0].ExitCode)
	require.Contains(t, status.Tasks[0].Message, "hunter2")
	status.Tasks = nil
	require.NotContains(t, status.String(), "hunter2")

	ready := filepath.Join(t.TempDir(), "ready")
	graceful := run(rig, shell(`trap "exit 0" TERM; echo > "$1"; sleep 600 & wait`, ready))
	awaitFile(t, ready)
	rig.Stop(graceful.Id)
	rig.Await(graceful.Id, allocator.State_STATE_STOPPED)
}

func (c cluster) brokenNode(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "artifact") }))
	defer server.Close()
	// With a file in this folder's place, the node can neither localize nor launch.
	cache := filepath.Join(c.NodeDir(1), "local", "usercache")
	require.NoError(t, os.Rename(cache, cache+".away"))
	require.NoError(t, os.WriteFile(cache, nil, 0o600))
	defer func() {
		require.NoError(t, os.Remove(cache))
		require.NoError(t, os.Rename(cache+".away", cache))
	}()

	for _, artifacts := range [][]*nomad.TaskArtifact{nil, {{GetterSource: new(server.URL + "/file")}}} {
		rig, task := c.lead(t), shell("true")
		task.Artifacts = artifacts
		for tries := 0; ; tries++ {
			require.Less(t, tries, 30, "no container came from the broken node")
			if status := rig.Outcome(run(rig, task).Id); status.State != succeeded {
				t.Log(status.Message)
				require.Equal(t, allocator.State_STATE_LOST, status.State, status.Message)
				require.Equal(t, 1, nodeOf(status))
				break
			}
		}
		var batch []*allocator.Allocation
		for range 6 {
			batch = append(batch, run(rig, task))
		}
		for _, allocation := range batch {
			require.Zero(t, nodeOf(rig.Await(allocation.Id, succeeded)))
		}
	}
}

func (c cluster) restartedNode(t *testing.T) {
	if !nodesRecover {
		t.Skip("LevelDB has no native code for this processor")
	}
	rig, dir := c.lead(t), t.TempDir()
	// The task's supervisor is the child of YARN's wrapper, which would note the exit code.
	allocation := run(rig, shell(`echo before; ps -o ppid= -p $PPID > "$1/wrapper"; until [ -e "$1/go" ]; do sleep 0.1; done; echo after; kill -KILL 0`, dir))
	status := rig.Await(allocation.Id, running)
	wrapper, err := strconv.Atoi(strings.TrimSpace(string(awaitFile(t, filepath.Join(dir, "wrapper")))))
	require.NoError(t, err)
	var follower errgroup.Group
	var out strings.Builder
	follower.Go(func() error {
		return rig.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main", Follow: true}, &out)
	})

	require.NoError(t, c.RestartNode(nodeOf(status), func() {
		command, err := exec.Command("ps", "-o", "args=", "-p", strconv.Itoa(wrapper)).Output()
		require.NoError(t, err)
		require.Contains(t, string(command), status.Details["container"])
		require.NoError(t, syscall.Kill(wrapper, syscall.SIGKILL))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	}))
	require.Contains(t, rig.Await(allocation.Id, allocator.State_STATE_LOST).Message, "exit code 154")
	require.NoError(t, follower.Wait())
	require.Equal(t, "before\nafter\n", out.String())
}

func (c cluster) oldLogsAreDeleted(t *testing.T) {
	rig := conformance.NewRig(t, c.engine(c.settings()))
	rig.Handover.LogRetention = durationpb.New(time.Second)
	rig.Lead()
	going := rig.Await(run(rig, shell("echo going; exec sleep 600")).Id, running)
	awaitFile(t, filepath.Join(c.logsOf(going), "stdout"))
	var ended *allocator.Status
	testbinary.Wait(t, "the logs of a task beside it to be deleted", func() bool {
		status := rig.Await(run(rig, shell("echo ended")).Id, succeeded)
		if ended == nil {
			if nodeOf(status) == nodeOf(going) {
				ended = status
				require.FileExists(t, filepath.Join(c.logsOf(ended), "stdout"))
			}
			return false
		}
		_, err := os.Stat(c.logsOf(ended))
		return os.IsNotExist(err)
	})
	require.FileExists(t, filepath.Join(c.logsOf(going), "stdout"))
}

func requireNoTokenInBackup(t *testing.T, leader *testbinary.Agent) {
	path := filepath.Join(t.TempDir(), "backup")
	leader.MustRun("operator", "snapshot", "save", path)
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	require.NoError(t, err)
	content, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	require.Contains(t, string(content), "application_")
	require.NotContains(t, string(content), "YARN_AM_RM_TOKEN", "a token's kind stands beside its password")
}
