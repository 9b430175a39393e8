package durable

import (
	"errors"
	"os"
	"syscall"
)

// SyncData returns once a file's content and size are on disk. It spares the write of its times.
func SyncData(file File) error {
	open, ok := file.(*os.File)
	if !ok {
		return file.Sync()
	}
	for {
		if err := syscall.Fdatasync(int(open.Fd())); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("fdatasync "+file.Name(), err)
		}
	}
}
