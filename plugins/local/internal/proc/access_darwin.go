package proc

import (
	"os"
	"syscall"
)

// FirstFile returns the first of the paths at which the user finds something other than a folder.
func (r *Reaper) FirstFile(user *syscall.Credential, paths []string) string {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && r.probe(user, "/", "-e", path) == nil {
			return path
		}
	}
	return ""
}

// CanEnter says why the user cannot work in a folder, if it cannot.
func (r *Reaper) CanEnter(user *syscall.Credential, folder string) error {
	if user == nil {
		return syscall.Stat(folder+"/.", new(syscall.Stat_t))
	}
	return r.probe(user, folder, "-d", ".")
}

// probe has test(1) look as another user, since Go cannot change the rights of one thread here.
func (r *Reaper) probe(user *syscall.Credential, folder string, args ...string) error {
	if user == nil {
		return nil
	}
	process, err := r.Start(Spec{
		Path: "/bin/test", Argv: append([]string{"test"}, args...), Dir: folder, Stdio: [3]*os.File{os.Stdin, os.Stdin, os.Stdin}, User: user,
	})
	if err == nil && process.Wait(0).Status != 0 {
		err = syscall.EACCES
	}
	return err
}
