package workdir

import (
	"errors"
	"os"
	"syscall"
)

// An annex is a folder of the queue's in a public place, for what cannot be
// done where work_dir is. A link in the control folder remembers it.

// Annex returns the annex of that name, or "" if there is none. One that has
// been cleaned away does not count, whoever has since taken its name.
func (d Dir) Annex(name string) string {
	path, err := os.Readlink(d.join("control", name))
	if err != nil {
		return ""
	}
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return ""
	}
	return path
}

// MakeAnnex makes one in the first of the places that will take it.
func (d Dir) MakeAnnex(name string, places ...string) (path string, err error) {
	for _, place := range places {
		if path, err = os.MkdirTemp(place, "usher"); err == nil {
			break
		}
	}
	if err != nil {
		return "", err
	}
	link := d.join("control", name)
	if err := errors.Join(os.Chmod(path, Passable), ignoreMissing(os.Remove(link)), os.Symlink(path, link)); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}
