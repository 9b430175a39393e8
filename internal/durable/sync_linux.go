package durable

import (
	"errors"
	"os"
	"syscall"
)

// SyncData returns once a file's content and size are on disk. It spares the write of its times.
func SyncData(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("fdatasync "+file.Name(), err)
		}
	}
}
