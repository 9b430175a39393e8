package workdir

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// LockDevice takes a device against every queue of the same work_dir. Where
// no lock can be had at all, as from a file of another account, it is free.
func (d Dir) LockDevice(name string) (unlock func(), free bool) {
	path := filepath.Join(filepath.Dir(string(d)), ".device-"+FileName(name))
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return func() {}, true
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		file.Close()
		return nil, false
	}
	return func() {
		// Closing is not enough while a task that has yet to exec shares the file.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		file.Close()
	}, true
}
