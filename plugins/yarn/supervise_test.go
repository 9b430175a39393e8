package yarn

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
)

func TestOnlyATaskThatEndsByItselfLeavesAResult(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("tasks are not supervised without setsid")
	}
	for script, want := range map[string]*int32{
		"exit 0": new(int32(0)), "exit 154": new(int32(154)), "kill -KILL $$": new(int32(137)),
		// YARN signals the task and its supervisor alike.
		"kill -TERM $PPID; exit 0": nil,
	} {
		logs := t.TempDir()
		_, stderr, _ := runWithLogs(t, t.TempDir(), logs, launchOf(t, &nomad.Task{Config: command("sh", "-c", script)}, nil))
		require.Empty(t, stderr, script)
		text, err := os.ReadFile(filepath.Join(logs, recordFile))
		require.NoError(t, err)
		require.Equal(t, want, parseRecord(string(text)).ExitCode, script)
	}
}

func TestAContainerDeletesTheLogsOfThoseThatEndedLongAgo(t *testing.T) {
	application, work := filepath.Join(t.TempDir(), "application_1_0001"), t.TempDir()
	write := func(name string, number int64) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(application, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(application, name), fmt.Appendln(nil, number), 0o600))
	}
	longAgo := time.Now().Add(-2 * time.Hour).Unix()
	for _, name := range []string{"container_1_running", "container_4_old", "other", "../application_1_0002/container_1"} {
		write(name+"/usher-ended", longAgo)
	}
	require.NoError(t, os.Mkdir(filepath.Join(work, "container_1_running"), 0o700))
	write("container_2_recent/usher-ended", time.Now().Unix())
	write("container_3_unseen/stdout", 0)
	logs := filepath.Join(application, "container_0")
	require.NoError(t, os.Mkdir(logs, 0o700))

	launch := keepingLogs(launchOf(t, &nomad.Task{Config: command("true")}, nil), time.Hour)
	launch.Context.Environment["LOG_DIRS"], launch.Context.Environment["LOCAL_DIRS"] = logs, "/nonexistent,"+work
	_, stderr, err := runWithLogs(t, t.TempDir(), logs, launch)
	require.NoError(t, err, stderr)
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(application, "container_4_old"))
		return os.IsNotExist(err)
	}, time.Minute, 10*time.Millisecond)
	for _, name := range []string{"container_1_running", "container_2_recent", "container_3_unseen", "other", "../application_1_0002/container_1"} {
		require.DirExists(t, filepath.Join(application, name))
	}
	require.FileExists(t, filepath.Join(application, "container_3_unseen/usher-ended"))
}

func TestTheOwnerIsNamedAndCannotBeForged(t *testing.T) {
	task := &nomad.Task{Name: "main", Driver: "raw_exec", Config: command("sh", "-c", `printf %s "$USHER_OWNER"`), Env: map[string]string{"USHER_OWNER": "bob"}}
	job, err := json.Marshal(nomad.NewBatchJob("job", "job", "", 50).AddTaskGroup(nomad.NewTaskGroup("group", 1).AddTask(task)))
	require.NoError(t, err)
	for _, owner := range []*allocator.Owner{{Name: `token:"ann" $(id)`}, nil} {
		stdout, stderr, err := runOnNode(t, t.TempDir(), prepare(&allocator.Allocation{Id: "a", Group: "group", Job: job, Owner: owner}))
		require.NoError(t, err, stderr)
		require.Equal(t, owner.GetName(), stdout)
	}
}
