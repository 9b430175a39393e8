package local

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/usher/usher/plugins/allocator"
)

// stall makes one of the test's tasks slow to die, as a driver can: traced, it stops before it closes its files.
func stall(t *testing.T, pid int) (release func()) {
	traced, released := make(chan syscall.Errno), make(chan struct{})
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine, which ends the tracing.
		_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(pid), 0, unix.PTRACE_O_TRACEEXIT, 0, 0)
		traced <- errno
		<-released
		_ = unix.PtraceDetach(pid)
	}()
	if errno := <-traced; errno != 0 {
		close(released)
		t.Skipf("this machine allows no tracing: %v", errno)
	}
	return func() { close(released) }
}

func TestNoOutcomeWhileAKilledProcessHoldsItsCard(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(*rig)
		want allocator.State
	}{
		"left behind": {func(r *rig) { r.touch("go") }, succeeded},
		"supervisor killed": {func(r *rig) {
			r.signalSupervisor(syscall.SIGKILL)
			r.Lead()
		}, lost},
	} {
		t.Run(name, func(t *testing.T) {
			r := leadingRig(t, listedCards)
			task := r.shell("main", noteSupervisor+`sleep 600 & echo $! > "$1/holder"; `+after("go"))
			task.KillTimeout = new(time.Millisecond)
			allocation := r.runOn("GPU-a", task)
			holder := r.pid("holder")
			release := stall(t, holder)
			test.end(r)

			// This outlasts the patience that a task without devices gets.
			r.output(r.shell("main", "sleep 3"))
			stillRuns := !absent(r.home("running", allocation.Id))
			rival := r.Outcome(r.runOn("GPU-a", command("true")).Id)
			release()
			require.True(t, stillRuns)
			require.Equal(t, allocator.State_STATE_WITHDRAWN, rival.State)
			r.Await(allocation.Id, test.want)
			r.Await(r.runOn("GPU-a", command("true")).Id, succeeded)
		})
	}
}
