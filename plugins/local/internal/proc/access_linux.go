package proc

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// FirstFile returns the first of the paths at which the user finds something other than a folder.
func (*Reaper) FirstFile(user *syscall.Credential, paths []string) (found string) {
	_ = as(user, func() error {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				found = path
				break
			}
		}
		return nil
	})
	return found
}

// CanEnter says why the user cannot work in a folder, if it cannot.
func (*Reaper) CanEnter(user *syscall.Credential, folder string) error {
	return as(user, func() error { return unix.Stat(folder+"/.", new(unix.Stat_t)) })
}

// as uses files with the user's rights. Root's would show it what it may not
// see, and hide what it may on a network file system. These calls, unlike
// those of package syscall, change one thread only.
func as(user *syscall.Credential, use func() error) error {
	if user == nil {
		return use()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := unix.Getgroups()
	if err != nil {
		return err
	}
	groups := make([]int, len(user.Groups))
	for i, group := range user.Groups {
		groups[i] = int(group)
	}
	if err := unix.Setgroups(groups); err != nil {
		return err
	}
	defer func() { _, _, _ = unix.Setfsuid(os.Geteuid()), unix.Setfsgid(os.Getegid()), unix.Setgroups(own) }()
	_, _ = unix.Setfsgid(int(user.Gid)), unix.Setfsuid(int(user.Uid)) // They report no failure, but then no task starts as the user either.
	return use()
}
