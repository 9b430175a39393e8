package raftlog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
)

// newestFile holds the number of the last segment. A log that had lost that segment would otherwise look whole.
const newestFile = "newest"

// noteNewest is called once the last segment is on disk, and before anything is stored in it.
func (l *Log) noteNewest() error {
	return l.disk.Replace(filepath.Join(l.dir, newestFile), fmt.Appendln(nil, l.active().number))
}

// notedNewest returns 0 if there is no note. After a crash, the note may be one behind.
func (l *Log) notedNewest() (uint32, error) {
	path := filepath.Join(l.dir, newestFile)
	note, err := l.disk.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	number, err := strconv.ParseUint(strings.TrimSpace(string(note)), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%s should hold the number of the last %s file: if none of those was lost, delete it", path, suffix)
	}
	return uint32(number), nil
}
