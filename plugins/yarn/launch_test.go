package yarn

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

func launchOf(t *testing.T, task *nomad.Task, payload []byte) appmaster.Launch {
	task.Name, task.Driver = "main", "raw_exec"
	job, err := json.Marshal(nomad.NewBatchJob("job", "job", "", 50).AddTaskGroup(nomad.NewTaskGroup("group", 1).AddTask(task)))
	require.NoError(t, err)
	return prepare(&allocator.Allocation{Id: "allocation", JobId: "job", Group: "group", Job: job, Payload: payload})
}

func command(path string, args ...string) map[string]any {
	return map[string]any{"command": path, "args": args}
}

// runOnNode does what a NodeManager does with a launch context: it pastes it into a script.
func runOnNode(t *testing.T, dir string, launch appmaster.Launch) (stdout, stderr string, err error) {
	return runWithLogs(t, dir, t.TempDir(), launch)
}

func runWithLogs(t *testing.T, dir, logs string, launch appmaster.Launch) (stdout, stderr string, err error) {
	require.NoError(t, launch.Err)
	var script strings.Builder
	for name, value := range launch.Context.Environment {
		fmt.Fprintf(&script, "export %s=\"%s\"\n", name, value)
	}
	fmt.Fprintf(&script, "exec /bin/bash -c \"%s\"\n", strings.ReplaceAll(strings.Join(launch.Context.Command, " "), "<LOG_DIR>", logs))
	node := exec.Command("/bin/bash")
	node.Dir, node.Stdin, node.Env = dir, strings.NewReader(script.String()), []string{"PATH=/usr/bin:/bin:/sbin", "HOME=/home/yarn"}
	err = node.Run()
	out, _ := os.ReadFile(filepath.Join(logs, "stdout"))
	errors, _ := os.ReadFile(filepath.Join(logs, "stderr"))
	return string(out), string(errors), err
}

func TestInputReachesTheProcessByteForByte(t *testing.T) {
	awkward := []string{"", `"'`, "$(touch x) `touch x` $HOME %s", `\`, "a\nb\r\n", "{{PWD}} <LOG_DIR>", "* ; é \x1b", strings.Repeat("long 'n' ", 10_000)}
	stdout, stderr, err := runOnNode(t, t.TempDir(), launchOf(t, &nomad.Task{Config: command("printf", append([]string{`%s\0`}, awkward...)...)}, nil))
	require.NoError(t, err, stderr)
	require.Equal(t, strings.Join(awkward, "\x00")+"\x00", stdout)

	all := strings.Join(awkward, "")
	for name, want := range map[string]string{"A": all, "UID": "7", "odd.name-1": "x", "-i": "y", "PATH": "/usr/bin:/bin:/sbin:/opt"} {
		task := &nomad.Task{Config: command("printenv", "--", name), Env: map[string]string{"A": all, "UID": "7", "odd.name-1": "x", "-i": "y", "PATH": "${PATH}:/opt"}}
		stdout, stderr, err = runOnNode(t, t.TempDir(), launchOf(t, task, nil))
		require.NoError(t, err, stderr)
		require.Equal(t, want+"\n", stdout)
	}
}

func TestPayloadAndFolders(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "with space")
	require.NoError(t, os.Mkdir(dir, 0o700))
	payload := "#!/bin/sh\necho \"$1\"; basename \"$PWD\"; env | grep -c USHER_SCRIPT; exit 3\n\x00\xff"
	task := &nomad.Task{Config: command("a=b '$(x)'", "${NOMAD_TASK_DIR}"), DispatchPayload: &nomad.DispatchPayloadConfig{File: "a=b '$(x)'"}}
	task.Config["work_dir"] = "${NOMAD_ALLOC_DIR}"

	stdout, stderr, err := runOnNode(t, dir, launchOf(t, task, []byte(payload)))
	require.EqualError(t, err, "exit status 3", stderr)
	require.Regexp(t, "/with space/local\nalloc\n0\n$", stdout)
	written, err := os.ReadFile(filepath.Join(dir, "local", "a=b '$(x)'"))
	require.NoError(t, err)
	require.Equal(t, payload, string(written))
}

func TestTooMuchInputIsRefused(t *testing.T) {
	require.ErrorContains(t, launchOf(t, &nomad.Task{Config: command("echo", strings.Repeat("x", maxScript))}, nil).Err, "at most 1024 KiB")
}

func withArtifact(t *testing.T, artifact *nomad.TaskArtifact) appmaster.Launch {
	return launchOf(t, &nomad.Task{Config: command("cat", "bin/tool"), Artifacts: []*nomad.TaskArtifact{artifact}}, nil)
}

func TestAnArtifactIsCheckedAndPlaced(t *testing.T) {
	for content, good := range map[string]bool{"genuine": true, "tampered": false} {
		launch := withArtifact(t, &nomad.TaskArtifact{
			GetterSource: new("hdfs://nameservice/tools/tool-1.2?timestamp=1234"), GetterMode: new("file"), RelativeDest: new("bin/tool"),
			GetterOptions: map[string]string{"checksum": fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("genuine")))},
		})
		require.NoError(t, launch.Err)
		dir := t.TempDir()
		for link, resource := range launch.Context.Resources {
			require.Equal(t, []any{"nameservice", int32(-1), "/tools/tool-1.2", int64(1234), protocol.LocalResource_TYPE_FILE},
				[]any{resource.Url.Host, resource.Url.Port, resource.Url.Path, resource.Modified, resource.Type})
			require.NoError(t, os.WriteFile(filepath.Join(dir, link), []byte(content), 0o500))
		}
		stdout, stderr, err := runOnNode(t, dir, launch)
		if good {
			require.NoError(t, err, stderr)
			require.Equal(t, content, stdout)
		} else {
			require.Error(t, err)
			require.Equal(t, "usher: artifact tool-1.2 does not match its checksum\n", stderr)
		}
	}
}

func TestArtifactsThatYARNCannotFetchAreRefusedByName(t *testing.T) {
	file := new("https://example.com/file")
	for want, artifact := range map[string]*nomad.TaskArtifact{
		"must be a URL":             {GetterSource: new("git::https://example.com/repo")},
		"name of a file":            {GetterSource: new("https://example.com/$(x)")},
		`"token" cannot be`:         {GetterSource: new("https://example.com/file?token=1")},
		"hadoop fs -stat":           {GetterSource: new("hdfs:///file")},
		"visible to usher's":        {GetterSource: new("file:///no/such")},
		"within the task's folder":  {GetterSource: file, RelativeDest: new("local/../../x")},
		"neither headers":           {GetterSource: file, GetterHeaders: map[string]string{"A": "b"}},
		"checksum must be like":     {GetterSource: file, GetterOptions: map[string]string{"checksum": "crc:1"}},
		"archive can only be false": {GetterSource: file, GetterOptions: map[string]string{"archive": "rar"}},
	} {
		require.ErrorContains(t, withArtifact(t, artifact).Err, want)
	}
}
