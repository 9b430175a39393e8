package workdir

import (
	"errors"
	"io/fs"
	"os"
)

// claimsPerJournal bounds what the reader of one claim has to pass over.
const claimsPerJournal = 64

// Journal makes claims, one at a time. Each is a hard link to a file that it
// shares with others: a link is as exclusive as a new file, but takes no inode
// and no block of its own. The file goes when its last tombstone does.
type Journal struct {
	dir Dir
	// claimed has the names that the present file serves. It is empty if there is none.
	claimed map[string]bool
}

// Journal is for the holder of the folder's lock.
func (d Dir) Journal() *Journal { return &Journal{dir: d, claimed: map[string]bool{}} }

// Claim claims an ID. The error is fs.ErrExist if it has been claimed before.
func (j *Journal) Claim(id string) (*Claim, error) {
	name := FileName(id)
	if _, err := os.Lstat(j.dir.join(ended, name)); err == nil {
		return nil, fs.ErrExist
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	path := j.dir.join(running, name)
	if err := j.link(name, path); err != nil {
		return nil, err
	}
	claim, err := j.dir.openClaim(name)
	if err != nil {
		_ = os.Remove(path) // Nothing was started, so the ID may be claimed again.
	}
	return claim, err
}

func (j *Journal) link(name, path string) error {
	current := j.dir.join("control", "journal")
	// A name that returns after its tombstone has expired must not find its old lines.
	if len(j.claimed) == 0 || len(j.claimed) == claimsPerJournal || j.claimed[name] {
		clear(j.claimed)
		if err := os.Remove(current); ignoreMissing(err) != nil {
			return err
		}
		if err := os.WriteFile(current, nil, 0o600); err != nil {
			return err
		}
	}
	err := os.Link(current, path)
	if err == nil {
		j.claimed[name] = true
	} else if !errors.Is(err, fs.ErrExist) {
		clear(j.claimed) // The fault may lie with this file.
	}
	return err
}
