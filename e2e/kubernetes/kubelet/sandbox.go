//go:build e2e && linux

package kubelet

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const sandboxName = "stand-in-container"

// sandbox is all that a container's first process needs to set itself up.
type sandbox struct {
	Argv   []string
	Env    map[string]string
	Dir    string
	Mounts []mount
	Hosts  string
	User   *int64
	// Root is an empty folder. Temp is this machine's temporary folder, which tests share with their tasks.
	Root, Temp string
}

type mount struct {
	Source, Target string
	ReadOnly       bool
}

// Enter must come first in TestMain. In a process that was started as a container, it does not return.
func Enter() {
	if os.Args[0] != sandboxName || os.Getpid() != 1 {
		return
	}
	const faults = 3
	syscall.CloseOnExec(faults)
	var s sandbox
	err := json.NewDecoder(os.Stdin).Decode(&s)
	if err == nil {
		err = s.build()
	}
	if err == nil {
		err = s.become()
	}
	fmt.Fprint(os.NewFile(faults, "faults"), err)
	os.Exit(1)
}

// build makes a root in memory. No mount is seen outside, so removing the folder there removes nothing else.
func (s *sandbox) build() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("root", s.Root, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	image := []mount{{"/dev/null", "/dev/null", false}, {"/dev/zero", "/dev/zero", false}, {"/dev/urandom", "/dev/urandom", false}, {s.Temp, s.Temp, false}}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			image = append(image, mount{dir, dir, true})
		}
	}
	for _, m := range append(image, s.Mounts...) {
		if err := s.bind(m); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	if err := unix.Chroot(s.Root); err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll("/proc", 0o755), unix.Mount("proc", "/proc", "proc", unix.MS_RDONLY, ""), os.MkdirAll("/etc", 0o755),
		os.WriteFile("/etc/hosts", []byte("127.0.0.1 localhost\n"+s.Hosts), 0o644), os.WriteFile("/etc/nsswitch.conf", []byte("hosts: files\n"), 0o644),
		os.MkdirAll(s.Dir, 0o755), os.Chdir(s.Dir))
}

func (s *sandbox) bind(m mount) error {
	target := filepath.Join(s.Root, m.Target)
	source, err := os.Stat(m.Source)
	if err != nil {
		return err
	}
	if source.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else if _, absent := os.Stat(target); absent != nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
	}
	if err == nil {
		err = unix.Mount(m.Source, target, "", unix.MS_BIND, "")
	}
	if err == nil && m.ReadOnly {
		err = unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
	}
	return err
}

func (s *sandbox) become() error {
	for name, value := range s.Env {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if len(s.Argv) == 0 {
		return errors.New("no command specified")
	}
	path, err := exec.LookPath(s.Argv[0])
	if err == nil && s.User != nil {
		err = syscall.Setuid(int(*s.User))
	}
	if err != nil {
		return err
	}
	// The signal belongs to a thread, and a change of user clears it.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	return syscall.Exec(path, s.Argv, os.Environ())
}
