package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/plugins/local/internal/proc"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// site is a folder of allocations' folders, with spares on the same file system.
type site struct {
	path   string
	spares *spares
}

func (s site) folder(id string) string { return filepath.Join(s.path, workdir.FileName(id)) }

// sites decides where an allocation's files go. Those of another account are
// kept apart from the logs, in a folder that the account owns.
type sites struct {
	dir    workdir.Dir
	reaper *proc.Reaper
	// own is for the server's account, and others for the accounts that can reach it.
	own, others site

	mu sync.Mutex
	// outside is for the rest. It is made when it is first needed.
	outside site
}

const outsideAnnex = "outside"

func newSites(dir workdir.Dir, reaper *proc.Reaper) (*sites, error) {
	spares, err := newSpares(dir.Spares())
	if err != nil {
		return nil, err
	}
	s := &sites{dir: dir, reaper: reaper, own: site{dir.Allocs(), spares}, others: site{dir.Files(), spares}}
	if annex := dir.Annex(outsideAnnex); annex != "" {
		err = s.openOutside(annex)
	}
	return s, err
}

func (s *sites) openOutside(annex string) error {
	spares, err := newSpares(filepath.Join(annex, "spares"))
	if err == nil {
		s.outside = site{filepath.Join(annex, "files"), spares}
	}
	return err
}

func (s *sites) choose(user *syscall.Credential) (site, error) {
	if user == nil {
		return s.own, nil
	} else if s.reaper.CanEnter(user, s.others.path) == nil {
		return s.others, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir.Annex(outsideAnnex) == "" || s.outside.path == "" {
		annex, err := s.dir.MakeAnnex(outsideAnnex, "/var/tmp", "/tmp")
		if err == nil {
			err = s.openOutside(annex)
		}
		if err != nil {
			return site{}, fmt.Errorf("its account may not enter %s, and there is no other place for its files: %w", s.dir, err)
		}
	}
	return s.outside, workdir.MakePassable(s.outside.path)
}

func (s *sites) all() []site {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outside.path == "" || s.dir.Annex(outsideAnnex) == "" {
		return []site{s.own, s.others}
	}
	return []site{s.own, s.others, s.outside}
}

func (s *sites) expire(ctx context.Context, before time.Time, needed func(name string) bool) {
	s.dir.ExpireBookmarks(ctx)
	for _, site := range s.all() {
		workdir.Expire(ctx, site.path, before, needed)
	}
}

// close leaves nothing outside work_dir but what tasks wrote.
func (s *sites) close() {
	if annex := s.dir.Annex(outsideAnnex); annex != "" {
		_ = cmp.Or(os.RemoveAll(filepath.Join(annex, "spares")), unix.Rmdir(filepath.Join(annex, "files")), unix.Rmdir(annex))
	}
}
