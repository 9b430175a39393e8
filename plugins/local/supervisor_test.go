package local

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

const noteSupervisor = `echo $PPID > "$1/supervisor"` + "\n"

func (r *rig) signalSupervisor(signal syscall.Signal) {
	pid := r.pid("supervisor")
	require.True(r.t, strings.HasPrefix(commandOf(pid), "usher-supervisor"))
	require.NoError(r.t, syscall.Kill(pid, signal))
	awaitGone(r.t, pid)
}

func TestSupervisorStaysForTasksAndPluginsOnly(t *testing.T) {
	r := newRig(t, "")
	// Too long a path for a socket.
	r.Handover.DefaultWorkDir = filepath.Join(r.Handover.DefaultWorkDir, strings.Repeat("deep/", 30))
	r.Lead()
	allocation := r.run(r.shell("main", noteSupervisor+after("go")))
	supervisor := r.pid("supervisor")
	r.Lead()
	require.Equal(t, strconv.Itoa(supervisor), r.output(r.shell("main", "printf $PPID")))

	r.Crash()
	require.NotEmpty(t, commandOf(supervisor))
	require.NoError(t, os.WriteFile(filepath.Join(r.notes, "go"), nil, 0o600))
	awaitGone(t, supervisor)
	r.Lead()
	r.Await(allocation.Id, succeeded)
}

func TestKilledSupervisorLosesItsTasksAndLeavesNone(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.run(r.shell("main", `echo >> "$1/starts"; echo $$ > "$1/task"`+"\n"+daemon(t, "daemon")+noteSupervisor+"sleep 600"))
	task, daemon := r.pid("task"), r.pid("daemon")
	r.signalSupervisor(syscall.SIGKILL)
	require.ErrorContains(t, r.Failure(), "supervisor of this queue's tasks has ended")
	awaitGone(t, task)

	r.Lead()
	require.Contains(t, r.Await(allocation.Id, lost).Message, "supervisor was killed")
	awaitGone(t, daemon)
	starts, err := os.ReadFile(filepath.Join(r.notes, "starts"))
	require.NoError(t, err)
	require.Len(t, starts, 1)
}

func TestTerminatedSupervisorStopsItsTasksFirst(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.run(r.waiter("main"), r.shell("other", noteSupervisor+"sleep 600"))
	r.note("main")
	r.signalSupervisor(syscall.SIGTERM)
	require.Equal(t, "main", r.story())
	r.Lead()
	r.Await(allocation.Id, lost)
}

func TestASuccessStandsIfOnlyASidecarIsCutOff(t *testing.T) {
	r := leadingRig(t, "")
	patience := 2 * time.Second
	sidecar := r.shell("sidecar", noteSupervisor+`trap 'echo > "$1/asked"' INT; echo > "$1/up"; while :; do sleep 0.05; done`)
	sidecar.KillTimeout = &patience
	allocation := r.run(hooked(sidecar, "prestart", true), r.shell("main", after("up")))
	r.note("asked")
	r.signalSupervisor(syscall.SIGTERM)
	r.Lead()
	r.Await(allocation.Id, succeeded)
}

func TestAStopGetsPastAClaimThatCannotBeMade(t *testing.T) {
	r := leadingRig(t, "")
	unclaimable := r.Place(r.step("main", ""))
	runaway := r.run(r.shell("main", `echo $$ > "$1/task"; exec sleep 600`))
	task := r.pid("task")
	r.Crash()
	obstacle := r.home("running", unclaimable.Id)
	require.NoError(t, os.Mkdir(obstacle, 0o700))

	next := New()
	_, err := next.Configure(t.Context(), block(""))
	require.NoError(t, err)
	handover := proto.CloneOf(r.Handover)
	handover.Live = []*allocator.LiveAllocation{{Allocation: unclaimable}, {Allocation: runaway, Stop: true}}
	require.ErrorContains(t, next.Run(t.Context(), allocator.Session{Handover: handover}), "claim in work_dir")
	awaitGone(t, task)

	require.NoError(t, os.RemoveAll(obstacle))
	r.Lead()
	r.Await(runaway.Id, stopped)
	r.Await(unclaimable.Id, succeeded)
}

func TestFenceOutlivesTheSupervisor(t *testing.T) {
	r := newRig(t, "")
	r.Handover.Fence.Term = 7
	r.Lead()
	r.output(r.shell("main", noteSupervisor))
	r.Crash()
	awaitGone(t, r.pid("supervisor"))

	stale := New()
	_, err := stale.Configure(t.Context(), block(""))
	require.NoError(t, err)
	r.Handover.Fence.Term = 7
	require.ErrorContains(t, stale.Run(t.Context(), allocator.Session{Handover: r.Handover}), "replaced by a later one (epoch 1, term 8)")
}

func TestAfterARebootAnUnclaimedAllocationIsNotStarted(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.Place(r.step("main", ""))
	r.Crash()
	r.editCheckpoint(func(c *checkpoint) { c.Boot = "an earlier one" })
	r.Lead()
	r.Await(allocation.Id, lost)

	later := r.Place(r.step("later", ""))
	r.Lead()
	r.Await(later.Id, succeeded)
	require.Equal(t, "later", r.story())
}

func TestLeaderWithAnotherWorkDirStartsNothing(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.Place(r.step("main", ""))
	r.Crash()
	first, second := r.Handover.DefaultWorkDir, t.TempDir()
	r.Handover.DefaultWorkDir = second
	outage := r.Lead()
	require.Contains(t, outage, "use the kubernetes, nomad or yarn allocator")
	require.Contains(t, outage, first)
	r.Start(allocation)
	require.Empty(t, r.Nodes())
	entries, err := os.ReadDir(second)
	require.NoError(t, err)
	require.Empty(t, entries)

	r.Handover.DefaultWorkDir = first
	require.Empty(t, r.Lead())
	r.Await(allocation.Id, succeeded)
	require.Equal(t, "main", r.story())
}

func TestMovingWorkDir(t *testing.T) {
	t.Parallel()
	old := config{WorkDir: t.TempDir()}
	first, err := findHome(old, &allocator.Handover{})
	require.NoError(t, err)
	identity, err := first.dir.Identity()
	require.NoError(t, err)
	idle := &allocator.Handover{Checkpoint: first.checkpoint}
	busy := &allocator.Handover{Checkpoint: first.checkpoint, Live: []*allocator.LiveAllocation{{}}}

	_, err = findHome(config{WorkDir: t.TempDir()}, idle)
	require.NoError(t, err, "an idle queue may be pointed elsewhere")
	_, err = findHome(config{WorkDir: t.TempDir()}, busy)
	require.ErrorContains(t, err, "abandon_work_dir = "+strconv.Quote(identity))

	abandoned, err := findHome(config{WorkDir: t.TempDir(), AbandonWorkDir: identity}, busy)
	require.NoError(t, err)
	require.True(t, abandoned.claimsLost)

	renamed := filepath.Join(t.TempDir(), "renamed")
	require.NoError(t, os.Rename(old.WorkDir, renamed))
	busy.ClusterId = "restored into another cluster"
	carried, err := findHome(config{WorkDir: renamed}, busy)
	require.NoError(t, err)
	require.False(t, carried.claimsLost)
}

func TestQueuesAndClustersMayShareAWorkDir(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.run(r.shell("main", after("go")))
	for _, edit := range []func(*allocator.Handover){
		func(h *allocator.Handover) { h.ClusterId, h.Queue = r.Handover.ClusterId, "../other" },
		func(h *allocator.Handover) { h.Fence.Term = 0 },
	} {
		other := conformance.NewRig(t, conformance.Engine{New: New, Config: "work_dir = " + strconv.Quote(r.Handover.DefaultWorkDir)})
		edit(other.Handover)
		require.Empty(t, other.Lead())
		other.Crash()
	}
	require.NoError(t, os.WriteFile(filepath.Join(r.notes, "go"), nil, 0o600))
	r.Await(allocation.Id, succeeded)
}

func TestRetention(t *testing.T) {
	r := newRig(t, "")
	r.Handover.ClaimRetention = durationpb.New(50 * time.Millisecond)
	r.Lead()
	going := r.run(r.shell("main", "echo going; sleep 600"))
	ended := r.run(r.shell("main", "echo kept; mkdir local/ro; touch local/ro/x; chmod 500 local/ro"))
	silent := r.run(command("true"))
	r.Await(ended.Id, succeeded)
	r.Await(silent.Id, succeeded)
	eventually(t, "a task that wrote nothing to leave nothing", func() bool { return absent(r.home("allocs", silent.Id)) })
	eventually(t, "the claim to expire", func() bool { return absent(r.home("ended", ended.Id)) })
	require.Equal(t, "kept\n", r.stdout(ended, "main"))

	r.Handover.LogRetention = durationpb.New(50 * time.Millisecond)
	r.Lead()
	eventually(t, "the logs to expire", func() bool { return absent(r.home("allocs", ended.Id)) })
	eventually(t, "the running task's logs", func() bool { return r.stdout(going, "main") == "going\n" })
	require.FileExists(t, r.home("running", going.Id))
}

func TestALongTasksLogsAreKeptFromItsEnd(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run a task as another account")
	}
	r := leadingRig(t, `user = "nobody"`)
	allocation := r.run(r.shell("main", "echo early; exec sleep 600"))
	eventually(t, "its output", func() bool { return r.stdout(allocation, "main") == "early\n" })
	logs, longAgo := r.home("allocs", allocation.Id), time.Now().Add(-48*time.Hour)
	require.NoError(t, os.Chtimes(logs, longAgo, longAgo))
	r.Stop(allocation.Id)
	r.Await(allocation.Id, stopped)
	workdir.Expire(t.Context(), r.home("allocs"), time.Now().Add(-24*time.Hour), func(string) bool { return false })
	require.Equal(t, "early\n", r.stdout(allocation, "main"))
}

func TestResultOlderThanRetentionIsStillReported(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.run(r.shell("main", noteSupervisor+after("go")+"exit 9"))
	supervisor := r.pid("supervisor")
	r.Crash()
	require.NoError(t, os.WriteFile(filepath.Join(r.notes, "go"), nil, 0o600))
	awaitGone(t, supervisor)
	longAgo := time.Now().Add(-48 * time.Hour)
	require.NoError(t, os.Chtimes(r.home("ended", allocation.Id), longAgo, longAgo))
	r.Lead()
	require.EqualValues(t, 9, r.Await(allocation.Id, failed).Tasks[0].ExitCode)
}

func TestResultThatCannotBeWrittenIsKeptUntilCommitted(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.run(r.shell("main", noteSupervisor+after("go")+"exit 9"))
	supervisor := r.pid("supervisor")
	r.Crash()
	require.NoError(t, os.Remove(r.home("running", allocation.Id)))
	require.NoError(t, os.WriteFile(filepath.Join(r.notes, "go"), nil, 0o600))
	eventually(t, "the supervisor to complain", func() bool {
		log, _ := os.ReadFile(r.home("control", "supervisor.log"))
		return strings.Contains(string(log), "cannot record the outcome")
	})
	r.Lead()
	r.Await(allocation.Id, failed)
	r.output(command("true"))
	r.Crash()
	awaitGone(t, supervisor)
}

func TestTasksUnknownToTheLeaderTakeUpRoom(t *testing.T) {
	r := leadingRig(t, "cpu = 1000\nmemory = 1000")
	allocation := r.run(r.shell("main", after("go")))
	r.Await(allocation.Id, running)
	r.Crash()

	restored := conformance.NewRig(t, conformance.Engine{New: New, Config: "cpu = 1000\nmemory = 1000"})
	restored.Handover = r.Handover
	restored.Lead()
	require.Equal(t, 1000-allocation.Resources.CpuMhz, restored.Nodes()[0].Available.CpuMhz)
	require.NoError(t, os.WriteFile(filepath.Join(r.notes, "go"), nil, 0o600))
	eventually(t, "the room to come back", func() bool { return restored.Nodes()[0].Available.CpuMhz == 1000 })
	restored.Crash()
}
