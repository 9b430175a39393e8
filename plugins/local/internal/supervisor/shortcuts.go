package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/plugins/local/internal/workdir"
)

// shortcuts gives each task's folder a short name, for TMPDIR: programs put
// sockets there, and a socket's whole path must fit in about 100 bytes.
//
// They are links in a folder that stays locked while it is in use. That keeps
// systemd-tmpfiles off it, and tells which ones killed supervisors have left.
type shortcuts struct {
	mu     sync.Mutex
	folder *os.File          // Nil until it is needed.
	sites  map[string]string // The name of each one's link.
	last   int64
}

const shortcutsPrefix = "usher-t"

// add returns a short name for a folder within a site, or its own if there is no place for a link.
func (s *shortcuts) add(site, path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range 2 {
		// By way of a link to the site, the target fits in an inode and takes no block.
		if s.folder != nil && s.sites[site] == "" {
			s.sites[site] = s.link(site)
		}
		if via := s.sites[site]; via != "" {
			if name := s.link(via + strings.TrimPrefix(path, site)); name != "" {
				return filepath.Join(s.folder.Name(), name)
			}
		}
		if s.folder != nil && stillThere(s.folder) {
			break
		}
		s.open()
	}
	return path
}

// link works by descriptor, in case the folder has been cleaned away and another has its name.
func (s *shortcuts) link(target string) string {
	s.last++
	name := strconv.FormatInt(s.last, 36)
	if unix.Symlinkat(target, int(s.folder.Fd()), name) != nil {
		return ""
	}
	return name
}

func stillThere(folder *os.File) bool {
	held, err := folder.Stat()
	named, missing := os.Lstat(folder.Name())
	return errors.Join(err, missing) == nil && os.SameFile(held, named)
}

func (s *shortcuts) open() {
	s.folder.Close()
	s.folder, s.sites = nil, map[string]string{}
	for _, place := range shortcutPlaces() {
		left, _ := filepath.Glob(filepath.Join(place, shortcutsPrefix+"[0-9]*"))
		for _, path := range left {
			discard(lockOwn(path))
		}
		if path, err := os.MkdirTemp(place, shortcutsPrefix); err == nil {
			if s.folder = lockOwn(path); s.folder != nil {
				_ = s.folder.Chmod(workdir.Passable)
				return
			}
		}
	}
}

func (s *shortcuts) remove(link string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.folder != nil && filepath.Dir(link) == s.folder.Name() {
		_ = unix.Unlinkat(int(s.folder.Fd()), filepath.Base(link), 0)
	}
}

func (s *shortcuts) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	discard(s.folder)
	s.folder, s.sites = nil, nil
}

// lockOwn returns nil unless the folder is this user's, and not in use.
func lockOwn(path string) *os.File {
	fd, err := openFolder(path)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || int(stat.Uid) != os.Geteuid() || syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		unix.Close(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), path)
}

// discard removes only links, and then the folder if that was all.
func discard(folder *os.File) {
	if folder == nil {
		return
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(-1)
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			_ = unix.Unlinkat(int(folder.Fd()), entry.Name(), 0)
		}
	}
	_ = unix.Rmdir(folder.Name())
}
