package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
)

const megabyte = 1 << 20

// TestMain lets this binary be a task: "HOW MB FILE" takes memory until the file exists.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "hold" {
		os.Exit(m.Run())
	}
	size, _ := strconv.Atoi(os.Args[3])
	size *= megabyte
	fd, flags := -1, syscall.MAP_ANON|syscall.MAP_PRIVATE
	if os.Args[2] == "mapped" {
		file, _ := os.Create("big")
		defer file.Close()
		_ = file.Truncate(int64(size))
		fd, flags = int(file.Fd()), syscall.MAP_SHARED
	}
	memory, err := syscall.Mmap(fd, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, flags)
	if err != nil {
		panic(err)
	}
	for i := 0; i < size; i += os.Getpagesize() {
		if fd < 0 {
			memory[i] = 1
		} else if memory[i] != 0 {
			panic("the file is not empty")
		}
	}
	_ = os.WriteFile(os.Args[4]+".held", []byte("\n"), 0o600)
	for absent(os.Args[4]) {
		if os.Args[2] == "spawning" {
			_ = exec.Command("true").Run()
		} else {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// hold is a shell command that takes memory until the note exists.
func hold(t *testing.T, how string, mb int, note string) string {
	self, err := os.Executable()
	require.NoError(t, err)
	return "'" + self + "' hold " + how + " " + strconv.Itoa(mb) + ` "$1/` + note + `"`
}

func asking(mb, most int, task *nomad.Task) *nomad.Task {
	task.Resources = &nomad.Resources{CPU: new(20), MemoryMB: &mb, MemoryMaxMB: &most}
	return task
}

func (r *rig) touch(note string) {
	require.NoError(r.t, os.WriteFile(filepath.Join(r.notes, note), nil, 0o600))
}

// outliveAHog returns once a task has been killed for its memory, so the others have been measured too.
func (r *rig) outliveAHog() {
	status := r.Await(r.run(asking(20, 40, r.shell("main", hold(r.t, "private", 60, "never")))).Id, failed)
	require.Regexp(r.t, `^task "main" was killed for using \d+ MB of memory: it asked for 20 MB, and its memory_max is 40 MB$`, status.Message)
}

func TestTheTaskFurthestOverIsKilledWhenTheQueueRunsOut(t *testing.T) {
	part := hold(t, "private", 100, "never")
	for name, script := range map[string]string{
		"one process": hold(t, "private", 400, "never"),
		"children":    "for i in 1 2 3 4; do " + part + " & done; wait",
		"orphans":     "for i in 1 2 3 4; do (" + part + " &); done; sleep 600",
		"leftovers":   "for i in 1 2 3 4; do " + part + " & done",
	} {
		t.Run(name, func(t *testing.T) {
			r := leadingRig(t, "memory = 300")
			neighbour := r.run(asking(20, 0, r.shell("main", hold(t, "private", 30, "go"))))
			r.note("go.held")
			task := asking(50, 0, r.shell("main", script))
			task.KillTimeout = new(30 * time.Second)
			status := r.Await(r.run(task).Id, failed)
			require.Regexp(t, `^task "main" was killed for using [2-5]\d\d MB of memory: it asked for 50 MB, and the queue's 300 MB ran out$`, status.Message)
			require.EqualValues(t, 137, status.Tasks[0].ExitCode)
			require.Greater(t, status.Tasks[0].PeakMemoryBytes, int64(200*megabyte))
			r.touch("go")
			r.Await(neighbour.Id, succeeded)
		})
	}
}

func TestSharedPagesAndMappedFilesAreNotHeldAgainstATask(t *testing.T) {
	for name, script := range map[string]string{
		"mapped":   hold(t, "mapped", 400, "go"),
		"spawning": hold(t, "spawning", 90, "go"),
		"forked": `x=$(head -c 20000000 /dev/zero | tr '\0' x); for i in 1 2 3 4 5 6 7 8 9 10 11 12; do (` + after("go") + `) & done
			echo > "$1/go.held"; wait`,
	} {
		t.Run(name, func(t *testing.T) {
			r := leadingRig(t, "")
			allocation := r.run(asking(150, 150, r.shell("main", script)))
			r.note("go.held")
			r.outliveAHog()
			r.touch("go")
			require.Less(t, r.Await(allocation.Id, succeeded).Tasks[0].PeakMemoryBytes, int64(150*megabyte))
		})
	}
}

func TestEveryResultSaysWhatWasUsed(t *testing.T) {
	r := leadingRig(t, "")
	tiny := r.Await(r.run(command("true")).Id, succeeded).Tasks[0]
	require.Positive(t, tiny.PeakMemoryBytes)
	require.Less(t, tiny.PeakMemoryBytes, int64(4*megabyte), "the supervisor's own memory is not the task's")
	require.NotNil(t, tiny.CpuTime)

	r.touch("now")
	brief := r.Await(r.run(asking(20, 0, r.shell("main", hold(t, "private", 200, "now")))).Id, succeeded).Tasks[0]
	require.InDelta(t, 220*megabyte, brief.PeakMemoryBytes, 30*megabyte, "with room, a task may outgrow its request")

	if runtime.GOOS == "linux" {
		orphan := r.shell("main", `(ulimit -t 1; while :; do :; done) &`)
		orphan.KillTimeout = new(30 * time.Second)
		require.InDelta(t, 1, r.Await(r.run(orphan).Id, succeeded).Tasks[0].CpuTime.AsDuration().Seconds(), 0.3)
	}
}

func TestTheKernelPrefersTasksAndAmongThemTheGreedy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has oom_score_adj")
	}
	r := leadingRig(t, "")
	require.Equal(t, "500\n", r.output(command("cat", "/proc/self/oom_score_adj")))
	r.output(asking(20, 0, r.shell("main", hold(t, "private", 50, "go")+` &
		until [ $(cat /proc/$!/oom_score_adj) = 1000 ]; do sleep 0.02; done; [ $(cat /proc/$PPID/oom_score_adj) -lt 500 ] && echo > "$1/go"`)))
}
