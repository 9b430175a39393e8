package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
)

func hooked(task *nomad.Task, hook string, sidecar bool) *nomad.Task {
	task.Lifecycle = &nomad.TaskLifecycle{Hook: hook, Sidecar: sidecar}
	return task
}

// step notes its name in $1/story, after a script.
func (r *rig) step(name, script string) *nomad.Task {
	return r.shell(name, script+"\necho "+name+` >> "$1/story"`)
}

// waiter runs until it is signalled, which it notes in $1/story.
func (r *rig) waiter(name string) *nomad.Task {
	return r.shell(name, `trap 'echo `+name+` >> "$1/story"; exit 1' INT; echo > "$1/`+name+`"; while :; do sleep 0.05; done`)
}

func after(name string) string { return `until [ -e "$1/` + name + `" ]; do sleep 0.02; done` + "\n" }

func (r *rig) story() string { return strings.Join(strings.Fields(r.note("story")), " ") }

func TestLifecycleOrder(t *testing.T) {
	r := leadingRig(t, "")
	status := r.Await(r.run(
		hooked(r.step("poststop", ""), "poststop", false),
		hooked(r.step("poststart", after("done")+"sleep 0.1"), "poststart", false),
		r.shell("main", `cat "$NOMAD_ALLOC_DIR/data/shared" >> "$1/story"; echo > "$1/done"`),
		hooked(r.step("prestart", after("sidecar")+`sleep 0.1; echo main > "$NOMAD_ALLOC_DIR/data/shared"`), "prestart", false),
		hooked(r.waiter("sidecar"), "prestart", true),
	).Id, succeeded)
	require.Equal(t, "prestart main poststart sidecar poststop", r.story())
	require.Len(t, status.Tasks, 5)
}

func TestFailedPrestartSkipsMainButNotPoststop(t *testing.T) {
	r := leadingRig(t, "")
	status := r.Await(r.run(
		hooked(r.shell("fetch", "exit 4"), "prestart", false), r.step("main", ""), hooked(r.step("poststop", ""), "poststop", false),
	).Id, failed)
	require.Equal(t, `task "fetch" exited with code 4`, status.Message)
	require.Equal(t, "poststop", r.story())
}

func TestFailureEndsTheOthers(t *testing.T) {
	r := leadingRig(t, "")
	status := r.Await(r.run(r.waiter("other"), r.shell("bad", after("other")+"exit 2")).Id, failed)
	require.Equal(t, `task "bad" exited with code 2`, status.Message)
	require.Equal(t, "other", r.story())
}

func TestLeaderEndsTheOthersWithoutFailingThem(t *testing.T) {
	r := leadingRig(t, "")
	leader := r.step("leader", after("follower"))
	leader.Leader = true
	r.Await(r.run(r.waiter("follower"), leader).Id, succeeded)
	require.Equal(t, "leader follower", r.story())
}

func TestStopEndsMainThenSidecarsThenRunsPoststop(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.run(hooked(r.waiter("sidecar"), "poststart", true), r.waiter("main"), hooked(r.step("poststop", ""), "poststop", false))
	r.note("sidecar")
	r.note("main")
	r.Stop(allocation.Id)
	r.Await(allocation.Id, stopped)
	require.Equal(t, "main sidecar poststop", r.story())
}

func TestTimeLimitCoversPoststop(t *testing.T) {
	r := leadingRig(t, "")
	skipped := r.Place(r.shell("main", "sleep 600"), hooked(r.step("poststop", ""), "poststop", false))
	cut := r.Place(r.shell("main", "true"), hooked(r.shell("poststop", "sleep 600"), "poststop", false))
	skipped.TimeLimit, cut.TimeLimit = durationpb.New(200*time.Millisecond), durationpb.New(200*time.Millisecond)
	r.Start(skipped, cut)
	require.Equal(t, "ran past its time limit of 200ms", r.Await(skipped.Id, timedOut).Message)
	r.Await(cut.Id, timedOut)
	require.NoFileExists(t, filepath.Join(r.notes, "story"))
}

func TestKillSignalThenTimeout(t *testing.T) {
	for name, test := range map[string]struct {
		config  string
		timeout time.Duration
	}{"own": {"", time.Second}, "capped": {`max_kill_timeout = "1s"`, time.Hour}} {
		t.Run(name, func(t *testing.T) {
			r := leadingRig(t, test.config)
			task := r.shell("main", `trap 'echo USR1 > "$1/heard"' USR1; echo > "$1/up"; while :; do sleep 0.05; done`)
			task.KillSignal, task.KillTimeout = "SIGUSR1", &test.timeout
			allocation := r.run(task)
			r.note("up")
			ordered := time.Now()
			r.Stop(allocation.Id)
			require.EqualValues(t, 137, r.Await(allocation.Id, stopped).Tasks[0].ExitCode)
			require.GreaterOrEqual(t, time.Since(ordered), time.Second)
			require.Equal(t, "USR1", r.note("heard"))
		})
	}
}

func needSetsid(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil || runtime.GOOS != "linux" {
		t.Skip("only on Linux can a process that has left its session be found")
	}
}

// daemon leaves a process with no parent, session or environment in common with
// the task, and notes its pid.
func daemon(t *testing.T, note string) string {
	needSetsid(t)
	return `(env -i setsid /bin/sh -c 'echo $$ > "$0"; exec /bin/sleep 600' "$1/` + note + `" &)` + "\n" + after(note)
}

func TestNothingOutlivesItsTask(t *testing.T) {
	for name, test := range map[string]struct {
		rest string
		end  allocator.State
	}{
		"exit":       {after("go"), succeeded},
		"stop":       {"exec sleep 600", stopped},
		"time limit": {after("go") + after("limit"), timedOut},
	} {
		t.Run(name, func(t *testing.T) {
			r := leadingRig(t, "")
			r.run(r.shell("main", daemon(t, "neighbour")+"exec sleep 600"))
			task := r.shell("main", `trap 'echo > "$1/limit"' WINCH`+"\n"+daemon(t, "daemon")+`sleep 600 & echo $! > "$1/child"`+"\n"+test.rest)
			task.KillTimeout = new(100 * time.Millisecond)
			var limit *durationpb.Duration
			if test.end == timedOut {
				// This signal does no harm if it comes before the children are there.
				limit, task.KillSignal, task.KillTimeout = durationpb.New(500*time.Millisecond), "SIGWINCH", new(2*time.Second)
			}
			allocation := r.Place(task)
			allocation.TimeLimit = limit
			r.Start(allocation)
			neighbour, daemon, child := r.pid("neighbour"), r.pid("daemon"), r.pid("child")
			require.NoError(t, os.WriteFile(filepath.Join(r.notes, "go"), nil, 0o600))
			if test.end == stopped {
				r.Stop(allocation.Id)
			}
			r.Await(allocation.Id, test.end)
			awaitGone(t, daemon)
			awaitGone(t, child)
			require.NotEmpty(t, commandOf(neighbour), "another task's daemon must be left alone")
		})
	}
}

func TestWhatATaskLeavesBehindMayFinish(t *testing.T) {
	r := leadingRig(t, "")
	task := r.shell("main", `(while kill -0 $$ 2>/dev/null; do sleep 0.02; done; (sleep 0.1; echo late) &) &`)
	task.KillTimeout = new(30 * time.Second)
	allocation := r.run(task)
	require.Empty(t, r.Await(allocation.Id, succeeded).Message)
	require.Equal(t, "late\n", r.stdout(allocation, "main"))
}

func TestTheResultSaysWhatHadToBeKilled(t *testing.T) {
	r := leadingRig(t, "")
	for script, want := range map[string]string{
		"sleep 600 &":                    `task "main" exited with code 0; a process that it left was killed after its kill_timeout of 100ms`,
		"sleep 600 & sleep 600 & exit 3": `task "main" exited with code 3; 2 processes that it left were killed after its kill_timeout of 100ms`,
	} {
		task := r.shell("main", script)
		task.KillTimeout = new(100 * time.Millisecond)
		require.Equal(t, want, r.Outcome(r.run(task).Id).Message)
	}
}

func TestEveryProcessGetsTheSignalAndTheWholeTimeout(t *testing.T) {
	const saver = `/bin/sh -c 'trap "sleep 0.2; echo saved; exit" TERM; echo > "$0/up"; while :; do sleep 0.05; done' "$1"`
	for name, script := range map[string]string{
		"child":       saver + "; echo after",
		"leftover":    saver + " &",
		"own session": "setsid " + saver + "; echo after",
		"daemon":      "(setsid " + saver + " &); sleep 600",
	} {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(script, "setsid") {
				needSetsid(t)
			}
			r := leadingRig(t, "")
			task := r.shell("main", script)
			task.KillSignal, task.KillTimeout = "SIGTERM", new(30*time.Second)
			allocation := r.run(task)
			r.note("up")
			r.Stop(allocation.Id)
			require.Equal(t, "stopped", r.Await(allocation.Id, stopped).Message)
			require.Equal(t, "saved\n", r.stdout(allocation, "main"))
		})
	}
}
