package proc

import (
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// BootID changes whenever the machine starts.
var BootID = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
})

// Executable is a path that runs this program.
func Executable() (string, error) { return os.Executable() }

// SetName does nothing: macOS shows the executable's name.
func SetName(string) {}

// Dependent gives a child a process group of its own. macOS cannot end it with this process.
func Dependent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// inheritOrphans does nothing: on macOS, orphans always go to launchd.
func inheritOrphans() error { return nil }

func forkExec(spec Spec, attributes *syscall.ProcAttr) (ID, error) {
	pid, err := syscall.ForkExec(spec.Path, spec.Argv, attributes)
	return identify(pid), err
}

// nextExited leaves the choice to wait4, since no orphan comes here.
func (*Reaper) nextExited() (int, *Process) { return -1, nil }

func (*Reaper) mayHaveLeftovers(*Process) bool { return true }

// Census reads the whole process table.
func (*Reaper) Census() Census { return censusOf(processTable()) }

type details struct{}

func processTable() map[int]process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make(map[int]process, len(rows))
	for i := range rows {
		all[int(rows[i].Proc.P_pid)] = describe(&rows[i])
	}
	return all
}

func readProcess(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return describe(row), true
}

func describe(row *unix.KinfoProc) process {
	const zombie = 5
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{
		id:     ID{Pid: pid, Born: fmt.Sprintf("%d.%06d", row.Proc.P_starttime.Sec, row.Proc.P_starttime.Usec)},
		parent: int(row.Eproc.Ppid), group: int(row.Eproc.Pgid), session: session, zombie: row.Proc.P_stat == zombie,
	}
}
