package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// spares keeps the trees that tasks left untouched, for the next ones. Making
// and removing eight folders costs a disk more than a short task does.
type spares struct {
	dir string

	mu   sync.Mutex
	kept []spare // The oldest is first.
	last int
	// counted spares most folders a listing, which costs several times what a stat does.
	counted map[folderVersion]int
}

type spare struct {
	tree  tree
	owner owner
	path  string
}

// folderVersion changes with a folder's entries. Unlike an mtime, a ctime cannot be set.
type folderVersion struct {
	inode uint64
	ctime unix.Timespec
}

const (
	maxSpares  = 192
	maxCounted = 4096
	// ctimeTick is well over the step of the kernel's coarse clock, within which two changes may get one ctime.
	ctimeTick = 100 * time.Millisecond
)

func newSpares(dir string) (*spares, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return &spares{dir: dir, counted: map[folderVersion]int{}}, os.Mkdir(dir, 0o700)
}

// take moves a spare to path, if there is one.
func (s *spares) take(want tree, by owner, path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, spare := range slices.Backward(s.kept) {
		if spare.owner == by && spare.tree.equal(want) {
			s.kept = slices.Delete(s.kept, i, i+1)
			return unix.Rename(spare.path, path) == nil
		}
	}
	return false
}

// keep moves a tree away from path, if it is just as create made it.
func (s *spares) keep(t tree, by owner, path string) bool {
	fd, err := openFolder(path)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last++
	moved := filepath.Join(s.dir, "s"+strconv.Itoa(s.last)) // The generation before uses bare numbers.
	if !s.untouched(fd, ".", t, by) || unix.Rename(path, moved) != nil {
		return false
	}
	if s.kept = append(s.kept, spare{t, by, moved}); len(s.kept) > maxSpares {
		_ = os.RemoveAll(s.kept[0].path)
		s.kept = slices.Delete(s.kept, 0, 1)
	}
	return true
}

func (s *spares) untouched(top int, path string, t tree, by owner) bool {
	var stat unix.Stat_t
	if unix.Fstatat(top, path, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Mode != unix.S_IFDIR|0o700 || (owner{stat.Uid, stat.Gid}) != by {
		return false
	}
	version := folderVersion{stat.Ino, stat.Ctim}
	entries, known := s.counted[version]
	if !known {
		// With no fraction, the file system may keep only whole seconds.
		settled := stat.Ctim.Nsec != 0 && time.Since(time.Unix(stat.Ctim.Unix())) > ctimeTick
		if entries = countEntries(top, path, len(t)+1); settled && entries == len(t) {
			if len(s.counted) == maxCounted {
				clear(s.counted)
			}
			s.counted[version] = entries
		}
	}
	if entries != len(t) {
		return false
	}
	for name, subtree := range t {
		if !s.untouched(top, path+"/"+name, subtree, by) {
			return false
		}
	}
	return true
}

// countEntries stops once it has found enough. It returns -1 if the folder cannot be read.
func countEntries(top int, path string, enough int) int {
	fd, err := unix.Openat(top, path, folderFlags|noAccessTime, 0)
	if err != nil {
		return -1
	}
	defer unix.Close(fd)
	var names []string
	buffer := make([]byte, 1024)
	for len(names) < enough {
		n, err := unix.ReadDirent(fd, buffer)
		if err != nil {
			return -1
		} else if n == 0 {
			break
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	return len(names)
}
