package local

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
)

func command(path string, args ...string) *nomad.Task {
	return &nomad.Task{Name: "main", Driver: "raw_exec", Config: map[string]any{"command": path, "args": args}}
}

func TestEnvironmentHoldsNothingOfTheServers(t *testing.T) {
	r := leadingRig(t, `task_env = { SITE = "lab" }`)
	task := command("env")
	task.Env = map[string]string{"OWN": "${NOMAD_TASK_NAME} on ${attr.kernel.name} at ${SITE}"}
	var others []string
	out := r.output(task)
	for line := range strings.Lines(out) {
		if name, _, _ := strings.Cut(line, "="); !strings.HasPrefix(name, "NOMAD_") {
			others = append(others, name)
		}
	}
	require.Subset(t, []string{"CUDA_VISIBLE_DEVICES", "HOME", "LOGNAME", "OWN", "PATH", "SITE", "TMPDIR", "USER"}, others)
	require.Contains(t, out, "PATH="+defaultPath+"\n")
	require.Contains(t, out, "OWN=main on "+runtime.GOOS+" at lab\n")
}

func TestArgumentsArriveByteForByte(t *testing.T) {
	r := leadingRig(t, "")
	args := []string{"a b", `'"`, "$(id)", "`id`", "", "*", "line\nbreak", "${UNKNOWN}", "é\x1b[0m"}
	require.Equal(t, strings.Join(args, "|")+"|", r.output(command("printf", append([]string{"%s|"}, args...)...)))
}

func TestTaskHasOnlyItsOwnFiles(t *testing.T) {
	r := leadingRig(t, "")
	require.Equal(t, "none\n", r.output(r.shell("main",
		`for fd in 3 4 5 6 7 8 9; do (: <&$fd) 2>/dev/null && echo $fd; done; cat; echo none`)))
}

func TestPayloadAndTemplates(t *testing.T) {
	r := leadingRig(t, "")
	task := command("local/run.sh")
	task.DispatchPayload = &nomad.DispatchPayloadConfig{File: "in/put.txt"}
	task.Templates = []*nomad.Template{
		{DestPath: new("local/run.sh"), EmbeddedTmpl: new("#!/bin/sh\ncat $NOMAD_TASK_DIR/in/put.txt $NOMAD_ALLOC_DIR/data/who; echo \" $COLOUR\"")},
		{DestPath: new("${NOMAD_ALLOC_DIR}/data/who"), EmbeddedTmpl: new(`{{ env "NOMAD_META_who" }}`)},
		{DestPath: new("secrets/env"), EmbeddedTmpl: new(`COLOUR="deep blue"`), Envvars: new(true)},
	}
	allocation := r.Place(task)
	allocation.Payload, allocation.DispatchMeta = []byte("hello "), map[string]string{"who": "you"}
	r.Start(allocation)
	dir := r.Await(allocation.Id, succeeded).Details["dir"]
	require.Equal(t, "hello you deep blue\n", r.stdout(allocation, "main"))
	eventually(t, "secrets to be removed", func() bool { return absent(filepath.Join(dir, "main", "secrets")) })
	require.FileExists(t, filepath.Join(dir, "alloc", "data", "who"))
}

func TestTaskThatCannotStartSaysWhy(t *testing.T) {
	r := leadingRig(t, "")
	for want, edit := range map[string]func(*nomad.Task){
		`command not found: "nowhere"`:       func(task *nomad.Task) { task.Config["command"] = "nowhere" },
		`"/no/where": no such file`:          func(task *nomad.Task) { task.Config["command"] = "/no/where" },
		`"/etc/passwd": permission denied`:   func(task *nomad.Task) { task.Config["command"] = "/etc/passwd" },
		`work_dir "/no/where": no such file`: func(task *nomad.Task) { task.Config["work_dir"] = "/no/where" },
		`must be an absolute path`:           func(task *nomad.Task) { task.Config["work_dir"] = "here" },
		`driver "exec" is not supported`:     func(task *nomad.Task) { task.Driver = "exec" },
		`cannot choose its user`:             func(task *nomad.Task) { task.User = "root" },
		`"SIGNOPE" is not a signal`:          func(task *nomad.Task) { task.KillSignal = "SIGNOPE" },
		`hook "later" must be`:               func(task *nomad.Task) { task.Lifecycle = &nomad.TaskLifecycle{Hook: "later"} },
		`holds a NUL byte`:                   func(task *nomad.Task) { task.Config["args"] = []string{"a\x00b"} },
	} {
		task := command("true")
		edit(task)
		require.Contains(t, r.Await(r.run(task).Id, failed).Message, want)
	}
}

func TestSignalShowsInTheExitCode(t *testing.T) {
	r := leadingRig(t, "")
	status := r.Await(r.run(r.shell("main", "kill -TERM $$")).Id, failed)
	require.Equal(t, `task "main" was ended by SIGTERM`, status.Message)
	require.EqualValues(t, []int32{143, 15}, []int32{status.Tasks[0].ExitCode, status.Tasks[0].Signal})
}

func TestTasksStartInTheOrderPlaced(t *testing.T) {
	r := leadingRig(t, "")
	var allocations []*allocator.Allocation
	for range 30 {
		allocations = append(allocations, r.Place(command("true")))
	}
	r.Start(allocations...)
	var times []int64
	for _, allocation := range allocations {
		times = append(times, r.Await(allocation.Id, succeeded).Tasks[0].StartedAt.AsTime().UnixNano())
	}
	require.IsNonDecreasing(t, times)
}

func TestLogsRotate(t *testing.T) {
	r := leadingRig(t, "")
	const lines, width = 350_000, 10 // A third of a file more than three of them.
	task := command("awk", fmt.Sprintf(`BEGIN { for (i = 0; i < %d; i++) printf "%%09d\n", i }`, lines))
	task.LogConfig = &nomad.LogConfig{MaxFiles: new(2), MaxFileSizeMB: new(1)}
	allocation := r.run(task)
	files, err := os.ReadDir(filepath.Join(r.Await(allocation.Id, succeeded).Details["dir"], ".logs"))
	require.NoError(t, err)
	require.Len(t, files, 2)

	var all strings.Builder
	for i := range lines {
		fmt.Fprintf(&all, "%09d\n", i)
	}
	require.True(t, all.String()[2<<20:] == r.stdout(allocation, "main"), "want all from the third megabyte on")
	var tail strings.Builder
	require.NoError(t, r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main", Offset: (lines - 1) * width}, &tail))
	require.Equal(t, "000349999\n", tail.String(), "offsets count from the first byte ever written")

	quiet := command("echo", "unheard")
	quiet.LogConfig = &nomad.LogConfig{Disabled: new(true)}
	require.Empty(t, r.output(quiet))
}

func TestHostileNamesStayInTheTasksFolder(t *testing.T) {
	r := leadingRig(t, "")
	for _, name := range []string{"..", "../../../escape", "/escape", "alloc", ".logs", "a\nb\x1b[2J", strings.Repeat("n", 300)} {
		allocation := r.run(r.shell(name, "pwd -P"))
		dir, err := filepath.EvalSymlinks(r.Await(allocation.Id, succeeded).Details["dir"])
		require.NoError(t, err)
		require.Equal(t, dir, filepath.Dir(strings.TrimSpace(r.stdout(allocation, name))), "task %q", name)
	}
	require.Contains(t, r.Await(r.run(r.shell("a\x00b", "true")).Id, failed).Message, "NUL")

	outside := filepath.Join(r.notes, "escape")
	for _, name := range []string{outside, "../../../escape", "../.logs/main.stdout.0", "../other/x", "local/../..", "local/a\x00", ""} {
		template := command("true")
		template.Templates = []*nomad.Template{{DestPath: new(name), EmbeddedTmpl: new("x")}}
		require.Contains(t, r.Await(r.run(template).Id, failed).Message, "must be a file in the task's folder", "%q", name)
	}
	for _, name := range []string{outside, "../x", "a/../../x", "a\x00"} {
		task := command("true")
		task.DispatchPayload = &nomad.DispatchPayloadConfig{File: name}
		allocation := r.Place(task)
		allocation.Payload = []byte("x")
		r.Start(allocation)
		require.Contains(t, r.Await(allocation.Id, failed).Message, "must be a path within", "%q", name)
	}
	require.NoFileExists(t, outside)
}

func TestLinksLeadNowhere(t *testing.T) {
	r := leadingRig(t, "")
	secret := filepath.Join(r.notes, "secrets", "main.stdout.0")
	require.NoError(t, os.MkdirAll(filepath.Dir(secret), 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(r.notes, "local"), 0o700))
	require.NoError(t, os.WriteFile(secret, []byte("secret"), 0o600))

	for _, script := range []string{
		`ln -s "$1/secrets" ../.logs; echo overwritten`,
		`mkdir ../.logs; ln -s "$1/secrets/main.stdout.0" ../.logs/main.stdout.0; echo overwritten`,
		`mkdir ../.logs; mkfifo ../.logs/main.stdout.0`,
	} {
		allocation := r.run(r.shell("main", script))
		r.Await(allocation.Id, succeeded)
		var out strings.Builder
		require.Error(t, r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main"}, &out), script)
		require.Empty(t, out.String())
	}
	dir := r.Await(r.run(r.shell("main", `cd ..; rm -r main; ln -s "$1" main`)).Id, succeeded).Details["dir"]
	eventually(t, "the folder to be tidied", func() bool { return absent(filepath.Join(dir, "alloc")) })

	content, err := os.ReadFile(secret)
	require.NoError(t, err)
	require.Equal(t, "secret", string(content))
	require.DirExists(t, filepath.Join(r.notes, "local"))
}

func TestEachTaskGetsCleanFolders(t *testing.T) {
	r := leadingRig(t, "")
	const look = `cd ..; find alloc main -type d -perm 700 -o -print; find alloc main | sort | xargs`
	for _, mess := range []string{
		"true", "touch local/x", "touch x", "touch ../alloc/data/x", "rmdir tmp", "chmod 777 local", "rmdir tmp; ln -s secrets tmp",
	} {
		r.output(r.shell("main", mess))
		for range 3 {
			require.Equal(t, "alloc alloc/data alloc/tmp main main/local main/secrets main/tmp\n", r.output(r.shell("main", look)), "after %s", mess)
		}
	}
}

func TestSilentTasksMakeNoFolders(t *testing.T) {
	r := leadingRig(t, "")
	const look = `ls -id .. . local secrets tmp ../alloc ../alloc/data ../alloc/tmp >> "$1/inodes"`
	for range 5 {
		allocation := r.run(r.shell("main", look))
		r.Await(allocation.Id, succeeded)
		eventually(t, "its folder to be put by", func() bool { return absent(r.home("allocs", allocation.Id)) })
		spares, err := os.ReadDir(r.home("control", "spares"))
		require.NoError(t, err)
		require.Len(t, spares, 1)
	}
	inodes := strings.Split(r.note("inodes"), "\n")
	require.Equal(t, slices.Repeat(inodes[:8], 5), inodes)
}

func TestSiblingsShareTheirJobAndNothingElse(t *testing.T) {
	r := leadingRig(t, "")
	task := r.shell("main", `echo $NOMAD_ALLOC_ID $NOMAD_META_part; cat local/t`)
	task.Templates = []*nomad.Template{{DestPath: new("local/t"), EmbeddedTmpl: new(`{{ env "NOMAD_META_part" }}`)}}
	job := r.Place(task).Job
	var siblings []*allocator.Allocation
	for part := range 5 {
		sibling := r.Place(task)
		sibling.Job, sibling.DispatchMeta = job, map[string]string{"part": strconv.Itoa(part)}
		siblings = append(siblings, sibling)
		r.Start(sibling)
	}
	for part, sibling := range siblings {
		r.Await(sibling.Id, succeeded)
		require.Equal(t, fmt.Sprintf("%s %d\n%[2]d", sibling.Id, part), r.stdout(sibling, "main"))
	}
}

func TestFilesArePrivate(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.run(r.shell("main", `echo out; echo > "$1/up"; sleep 600`))
	r.note("up")
	home := r.home()
	require.NoError(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		if path == home || path == filepath.Join(home, "allocs") || path == filepath.Join(home, "files") {
			require.Equal(t, fs.FileMode(0o711), info.Mode().Perm(), path)
		} else if info.Mode()&fs.ModeSocket == 0 {
			require.Zero(t, info.Mode().Perm()&0o077, path)
		}
		return nil
	}))
	r.Stop(allocation.Id)
}

func TestTmpdirIsShortAndTheTasksOwn(t *testing.T) {
	r := newRig(t, "")
	r.Handover.DefaultWorkDir = filepath.Join(r.Handover.DefaultWorkDir, strings.Repeat("deep/", 30))
	r.Lead()
	task := r.shell(strings.Repeat("name", 20), `test tmp -ef "$TMPDIR" && test ! -L "$TMPDIR" && test -f tmp/t && printf %s "$TMPDIR"`)
	task.Templates = []*nomad.Template{{DestPath: new("${TMPDIR}/t"), EmbeddedTmpl: new("x")}}
	tmpdir := r.output(task)
	require.Less(t, len(tmpdir), 40, tmpdir)
	eventually(t, "the link to go", func() bool { return absent(filepath.Dir(tmpdir)) })

	links := filepath.Dir(filepath.Dir(tmpdir))
	require.NoError(t, os.RemoveAll(links), "as a cleaner of /tmp might")
	tmpdir = r.output(task)
	require.Less(t, len(tmpdir), 40, tmpdir)
	r.Crash()
	eventually(t, "the supervisor to tidy up", func() bool { return absent(filepath.Dir(filepath.Dir(tmpdir))) })
}
