package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// tree is a folder with the subfolders that Nomad gives it.
type tree struct{ subfolders []string }

var (
	// outerTree is an allocation's folder without the other two.
	outerTree  = &tree{}
	sharedTree = &tree{[]string{"data", "tmp"}}
	taskTree   = &tree{[]string{"local", "secrets", "tmp"}}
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

func (t *tree) create(path string, user *syscall.Credential) error {
	for _, name := range append([]string{"."}, t.subfolders...) {
		folder := filepath.Join(path, name)
		if err := os.Mkdir(folder, 0o700); err != nil {
			return err
		}
		if user != nil {
			if err := os.Lchown(folder, int(user.Uid), int(user.Gid)); err != nil {
				return err
			}
		}
	}
	return nil
}

// untouched reports whether the tree is just as create made it.
func (t *tree) untouched(path string, by owner) bool {
	return holdsOnly(unix.AT_FDCWD, path, t.subfolders, by)
}

// holdsOnly reports whether a folder has just the wanted ones in it, and they are empty.
func holdsOnly(parent int, path string, want []string, by owner) bool {
	fd, err := unix.Openat(parent, path, folderFlags|noAccessTime, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&0o7777 != 0o700 || (owner{stat.Uid, stat.Gid}) != by {
		return false
	}
	var names []string
	var buffer [2048]byte
	for len(names) <= len(want) {
		n, err := unix.ReadDirent(fd, buffer[:])
		if err != nil {
			return false
		} else if n == 0 {
			break
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	slices.Sort(names)
	return slices.Equal(names, want) && !slices.ContainsFunc(want, func(name string) bool { return !holdsOnly(fd, name, nil, by) })
}

// prune removes the folders of the tree that are empty.
func (t *tree) prune(path string) {
	if fd, err := openFolder(path); err == nil {
		for _, name := range t.subfolders {
			_ = unix.Unlinkat(fd, name, unix.AT_REMOVEDIR)
		}
		unix.Close(fd)
		_ = unix.Rmdir(path)
	}
}

// folderFlags fail an open if a task has put a link in the folder's place.
const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

func openFolder(path string) (int, error) { return unix.Open(path, folderFlags, 0) }

// spares keeps the trees that tasks left untouched, for the next ones. Making
// and removing eight folders costs a disk more than a short task does.
type spares struct {
	dir string

	mu   sync.Mutex
	kept map[spareKind][]string
	last int
}

type spareKind struct {
	tree  *tree
	owner owner
}

const maxSpares = 64 // Of each kind.

func newSpares(dir string) (*spares, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return &spares{dir: dir, kept: map[spareKind][]string{}}, os.Mkdir(dir, 0o700)
}

// take moves a spare to path, if there is one.
func (s *spares) take(kind spareKind, path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.kept[kind]
	if len(kept) == 0 {
		return false
	}
	s.kept[kind] = kept[:len(kept)-1]
	return unix.Rename(kept[len(kept)-1], path) == nil
}

// keep moves the tree away from path, if it is fit to be a spare.
func (s *spares) keep(kind spareKind, path string) bool {
	if !kind.tree.untouched(path, kind.owner) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last++
	spare := filepath.Join(s.dir, "s"+strconv.Itoa(s.last)) // The generation before uses bare numbers.
	if len(s.kept[kind]) >= maxSpares || unix.Rename(path, spare) != nil {
		return false
	}
	s.kept[kind] = append(s.kept[kind], spare)
	return true
}
