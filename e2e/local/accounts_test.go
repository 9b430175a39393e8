//go:build e2e

package local_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
	"github.com/usher/usher/plugins/local"
)

// Every Linux has these accounts.
const alice, bob = "daemon", "nobody"

type rig struct {
	*conformance.Rig
	t *testing.T
}

// newRig puts the default work_dir below a folder of the given mode.
func newRig(t *testing.T, config string, mode os.FileMode) rig {
	needRoot(t)
	t.Parallel()
	dir := testbinary.TempDir(t)
	require.NoError(t, os.Chmod(dir, mode))
	t.Cleanup(func() {
		links, _ := filepath.Glob(dir + "/tasks/*/control/outside")
		for _, link := range links {
			if annex, err := filepath.EvalSymlinks(link); err == nil {
				testbinary.Wait(t, "the tasks' files to go", func() bool { return os.RemoveAll(annex) == nil })
			}
		}
	})
	r := rig{conformance.NewRig(t, conformance.Engine{New: local.New, Config: config}), t}
	r.Handover.DefaultWorkDir = filepath.Join(dir, "tasks")
	require.Empty(t, r.Lead())
	return r
}

func shell(script string, args ...string) *nomad.Task {
	return &nomad.Task{Name: "main", Driver: "raw_exec", Config: map[string]any{"command": "sh", "args": append([]string{"-c", script, "sh"}, args...)}}
}

func (r rig) start(account string, task *nomad.Task) string {
	allocation := r.Place(task)
	allocation.Owner = &allocator.Owner{Name: account, Account: account}
	r.Start(allocation)
	return allocation.Id
}

func (r rig) stdout(id string) string {
	var out strings.Builder
	require.NoError(r.t, r.Logs(&allocator.LogsRequest{AllocationId: id, Task: "main"}, &out))
	return out.String()
}

func (r rig) output(account string, task *nomad.Task) string {
	r.t.Helper()
	id := r.start(account, task)
	r.Await(id, allocator.State_STATE_SUCCEEDED)
	return r.stdout(id)
}

func withSecret(task *nomad.Task) *nomad.Task {
	task.Templates = []*nomad.Template{{DestPath: new("secrets/key"), EmbeddedTmpl: new("hush"), Perms: new("0444")}}
	return task
}

func eachPlace(t *testing.T, config string, test func(*testing.T, rig)) {
	for name, mode := range map[string]os.FileMode{"in reach": 0o711, "out of reach": 0o700} {
		t.Run(name, func(t *testing.T) { test(t, newRig(t, config, mode)) })
	}
}

const whoAmI = `set -e; touch x local/x "$NOMAD_ALLOC_DIR/data/x" "$TMPDIR/x"; id > /dev/stdout; echo "$USER $LOGNAME $HOME"`

func identity(t *testing.T, account string) string {
	out, err := exec.Command("sh", "-c", `id "$0"; echo "$0 $0 $(getent passwd "$0" | cut -d: -f6)"`, account).Output()
	require.NoError(t, err)
	return string(out)
}

func TestATaskRunsAsItsOwner(t *testing.T) {
	eachPlace(t, "", func(t *testing.T, r rig) {
		// Each leaves its folders fit for reuse before the next account comes.
		for _, account := range []string{alice, bob, "root", alice, bob} {
			require.Equal(t, identity(t, account), r.output(account, shell(whoAmI)))
			require.Equal(t, "hush", r.output(account, withSecret(shell("cat secrets/key"))))
			require.Equal(t, account+"\n", r.output(account, shell("find .. -printf '%u\n' | sort -u")))
		}
	})
}

func TestUserOverridesTheOwner(t *testing.T) {
	eachPlace(t, "user = "+strconv.Quote(bob), func(t *testing.T, r rig) {
		for _, account := range []string{alice, "root", ""} {
			require.Equal(t, identity(t, bob), r.output(account, shell(whoAmI)))
		}
	})
}

func TestOneAccountCannotReadAnothersTask(t *testing.T) {
	eachPlace(t, "", func(t *testing.T, r rig) {
		// Unpacking an archive in the task's folder opens it up like this.
		id := r.start(alice, withSecret(shell(`echo hush | tee x "$TMPDIR/x" ../alloc/x >&2; chmod -R a+rX . ../alloc
			echo "$PWD/x $PWD/secrets/key $TMPDIR/x $NOMAD_ALLOC_DIR/x /proc/$$/environ /proc/$$/cwd/x /proc/$PPID/environ"; exec sleep 600`)))
		testbinary.Wait(t, "its paths", func() bool { return strings.HasSuffix(r.stdout(id), "\n") })
		hers := strings.Fields(r.stdout(id))
		var servers []string
		for _, pattern := range []string{"allocs/*/.logs/*", "running/*", "control/identity"} {
			found, _ := filepath.Glob(r.Handover.DefaultWorkDir + "/*/" + pattern)
			require.NotEmpty(t, found, pattern)
			servers = append(servers, found...)
		}
		sockets, _ := filepath.Glob(r.Handover.DefaultWorkDir + "/*/control/socket*")
		require.NotEmpty(t, sockets)

		readable := func(account string, paths []string) []string {
			return strings.Fields(r.output(account, shell(`for path; do if cat "$path" || test -S "$path"; then echo "$path" >&3; fi; done 3>&1 >/dev/null`, paths...)))
		}
		require.Equal(t, hers[:6], readable(alice, hers))
		require.Empty(t, readable(bob, hers))
		for _, account := range []string{alice, bob} {
			require.Empty(t, readable(account, append(servers, sockets...)))
		}
	})
}

func TestCommandAndWorkDirAreSoughtWithTheAccountsRights(t *testing.T) {
	r := newRig(t, "", 0o711)
	closed := testbinary.TempDir(t)
	require.NoError(t, os.Chmod(closed, 0o700))
	require.NoError(t, os.WriteFile(closed+"/echo", []byte("#!/bin/sh\necho hush"), 0o755))

	task := shell("")
	task.Config, task.Env = map[string]any{"command": "echo", "args": []string{"public"}}, map[string]string{"PATH": closed + ":/bin"}
	require.Equal(t, "public\n", r.output(bob, task))
	for _, dir := range []string{closed, closed + "/missing"} {
		task.Config["work_dir"] = dir
		require.Contains(t, r.Await(r.start(bob, task), allocator.State_STATE_FAILED).Message, "work_dir "+strconv.Quote(dir)+": permission denied")
	}
}

func TestTidyingFollowsNoLinks(t *testing.T) {
	eachPlace(t, "", func(t *testing.T, r rig) {
		other := testbinary.TempDir(t)
		require.NoError(t, os.MkdirAll(other+"/secrets/kept", 0o700))
		require.NoError(t, os.Mkdir(other+"/tmp", 0o700))
		id := r.start(bob, shell(`cd ..; rm -r main alloc; ln -s "$1" main; ln -s "$1" alloc`, other))
		dir := r.Await(id, allocator.State_STATE_SUCCEEDED).Details["dir"]
		require.DirExists(t, dir)

		r.Handover.LogRetention = durationpb.New(50 * time.Millisecond)
		r.Lead()
		testbinary.Wait(t, "the folder to expire", func() bool { _, err := os.Lstat(dir); return err != nil })
		require.DirExists(t, other+"/secrets/kept")
		require.DirExists(t, other+"/tmp")
	})
}

func TestTasksPassThroughANewDataDirAndReadNothingThere(t *testing.T) {
	needRoot(t)
	t.Parallel()
	for _, dev := range []bool{false, true} {
		a := testbinary.NewAgent(t)
		require.NoError(t, os.Chmod(a.Dir, 0o711))
		a.Configure("audit { enabled = true }\nqueue \"default\" {\nallocator \"local\" { user = \"nobody\" }\n}\n")
		if dev {
			config, err := os.ReadFile(a.ConfigFile)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(a.ConfigFile, regexp.MustCompile(`(?m)^data_dir.*`).ReplaceAll(config, nil), 0o600))
			a.Start("-dev")
		} else {
			a.Start()
		}
		a.WaitForLeader()
		dataDir, _, _ := strings.Cut(a.MustRun("run", "-wait", "--", "sh", "-c", "touch x && echo $PWD"), "/tasks/")
		require.Equal(t, a.Dir, filepath.Dir(dataDir))

		all, err := exec.Command("find", dataDir, "-name", "files", "-prune", "-o", "-print").Output()
		require.NoError(t, err)
		require.Contains(t, string(all), "server.json")
		look := []string{"run", "-wait", "--", "sh", "-c", `for path; do if test -r "$path" || test -w "$path"; then echo "$path"; fi; done`, "sh"}
		require.Empty(t, a.MustRun(append(look, strings.Fields(string(all))...)...))
	}
}
