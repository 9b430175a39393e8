package raftlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/durable"
)

// ErrDamaged is wrapped by the error for a log that has lost something it had acknowledged.
var ErrDamaged = errors.New("the raft log is damaged")

// Exists reports whether a folder holds a log. One that cannot be read is taken to.
func Exists(dir string) bool {
	numbers, err := segmentNumbers(durable.System, dir)
	return len(numbers) > 0 || err != nil && !errors.Is(err, os.ErrNotExist)
}

// Open opens the log in a folder, or starts one. The caller must keep other processes out of it.
func Open(dir string) (*Log, error) { return openOn(durable.System, dir) }

func openOn(disk durable.Disk, dir string) (*Log, error) {
	l := &Log{disk: disk, dir: dir, segmentBytes: segmentBytes, sync: durable.SyncData, vote: map[string][]byte{}}
	if err := l.open(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Log) open() error {
	if err := l.disk.MkdirAll(l.dir); err != nil {
		return err
	}
	numbers, err := segmentNumbers(l.disk, l.dir)
	if err != nil {
		return err
	}
	newest, err := l.notedNewest()
	if err != nil {
		return err
	}
	if newest > 0 && (len(numbers) == 0 || numbers[len(numbers)-1] < newest) {
		return l.missing(newest)
	}
	if len(numbers) == 0 {
		// A killed process may have made the folder.
		return errors.Join(l.disk.SyncDir(filepath.Dir(l.dir)), l.startSegment(1))
	}
	for i, number := range numbers {
		if wanted := numbers[0] + uint32(i); number != wanted {
			return l.missing(wanted)
		}
		if err := l.load(number, i == len(numbers)-1); err != nil {
			return err
		}
	}
	// What a killed process wrote may be in the kernel's cache alone, and from now on counts as stored.
	if err := errors.Join(l.active().trim(), l.disk.SyncDir(l.dir)); err != nil || newest == l.active().number {
		return err
	}
	return l.noteNewest()
}

func (l *Log) missing(number uint32) error {
	return fmt.Errorf("%w: %s is missing; put it back if you can", ErrDamaged, segmentPath(l.dir, number))
}

func segmentNumbers(disk durable.Disk, dir string) (numbers []uint32, err error) {
	files, err := disk.ReadDir(dir)
	for _, file := range files {
		name, isSegment := strings.CutSuffix(file.Name(), suffix)
		if number, err := strconv.ParseUint(name, 10, 32); isSegment && err == nil {
			numbers = append(numbers, uint32(number))
		}
	}
	return numbers, err
}

func (l *Log) load(number uint32, last bool) error {
	file, err := l.disk.Open(segmentPath(l.dir, number), os.O_RDWR)
	if err != nil {
		return err
	}
	s := &segment{file: file, number: number}
	l.segments = append(l.segments, s)
	content, err := l.disk.ReadFile(file.Name())
	if err != nil {
		return err
	}
	return s.load(content, last, l.play)
}

// play brings the log up to date with a record of its last segment, and reports whether that made sense.
func (l *Log) play(record []byte, offset int) bool {
	switch record[0] {
	case entriesRecord:
		var entry raft.Log
		for at := 1; at < len(record); at += entrySize(&entry) {
			if !readEntry(record[at:], &entry) {
				return false
			}
			stored := record[at : at+entrySize(&entry)]
			l.places.add(place{entry.Index, l.active().number, uint32(offset + at), uint32(len(stored)), checksum(stored)})
		}
		return true
	case deletionRecord:
		if len(record) == deletionSize {
			l.places.remove(order.Uint64(record[1:]), order.Uint64(record[9:]))
		}
		return len(record) == deletionSize
	case voteRecord:
		return json.Unmarshal(record[1:], &l.vote) == nil
	}
	return false
}
