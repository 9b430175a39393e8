package supervisor

import (
	"maps"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// tree is a folder, as its subfolders by name.
type tree map[string]tree

// These are laid out as Nomad's are.
var (
	sharedTree = tree{"data": nil, "tmp": nil}
	taskTree   = tree{"local": nil, "secrets": nil, "tmp": nil}
)

// owner is the user and group that a tree belongs to.
type owner struct{ uid, gid uint32 }

var self = owner{uint32(os.Geteuid()), uint32(os.Getegid())}

func ownerOf(user *syscall.Credential) owner {
	if user == nil {
		return self
	}
	return owner{user.Uid, user.Gid}
}

func (t tree) create(path string, user *syscall.Credential) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	if user != nil {
		if err := os.Lchown(path, int(user.Uid), int(user.Gid)); err != nil {
			return err
		}
	}
	for name, subtree := range t {
		if err := subtree.create(filepath.Join(path, name), user); err != nil {
			return err
		}
	}
	return nil
}

func (t tree) equal(other tree) bool { return maps.EqualFunc(t, other, tree.equal) }

// prune removes the folder's empty subfolders, and then the folder if that was all.
func (t tree) prune(path string) {
	if fd, err := openFolder(path); err == nil {
		for name := range t {
			_ = unix.Unlinkat(fd, name, unix.AT_REMOVEDIR)
		}
		unix.Close(fd)
		_ = unix.Rmdir(path)
	}
}

// folderFlags fail an open if a task has put a link in the folder's place.
const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

func openFolder(path string) (int, error) { return unix.Open(path, folderFlags, 0) }
