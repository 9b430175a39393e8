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

// inheritOrphans does nothing: on macOS, orphans always go to launchd.
func inheritOrphans() error { return nil }

func forkExec(spec Spec, attributes *syscall.ProcAttr) (int, error) {
	return syscall.ForkExec(spec.Path, spec.Argv, attributes)
}

func (*Reaper) mayHaveLeftovers() bool { return true }

func processTable() map[int]process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make(map[int]process, len(rows))
	for i := range rows {
		pid := int(rows[i].Proc.P_pid)
		session, _ := unix.Getsid(pid)
		all[pid] = process{id: ID{Pid: pid, Born: born(&rows[i])}, parent: int(rows[i].Eproc.Ppid), session: session}
	}
	return all
}

func identify(pid int) ID {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ID{Pid: pid}
	}
	return ID{Pid: pid, Born: born(row)}
}

func born(row *unix.KinfoProc) string {
	return fmt.Sprintf("%d.%06d", row.Proc.P_starttime.Sec, row.Proc.P_starttime.Usec)
}
