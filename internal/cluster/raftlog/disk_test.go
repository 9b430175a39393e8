package raftlog

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/usher/usher/internal/lib/durable"
)

// sector is how much reaches the disk as one. It is tiny, so that most frames can be torn.
const sector = 32

// fragileDisk is a file system in memory that promises no more than POSIX does: a
// file's content lasts once that file is synced, and a name once its folder is.
type fragileDisk struct {
	root *inode
	// before is called ahead of each change and each sync.
	before func()
}

func newFragileDisk() *fragileDisk { return &fragileDisk{root: newFolder(), before: func() {}} }

// stored is a file's bytes or a folder's names. Once it is shared, neither is changed in place.
type stored struct {
	data  []byte
	names map[string]*inode
}

// inode is a file or folder as a process sees it, as it was last synced, and the changes between the two.
type inode struct {
	stored
	synced  stored
	pending []edit
}

// edit changes names, of which nil removes one; or cuts a file at an offset; or writes there.
type edit struct {
	names map[string]*inode
	cut   bool
	at    int
	data  []byte
}

func newFolder() *inode {
	empty := stored{names: map[string]*inode{}}
	return &inode{stored: empty, synced: empty}
}

func (s stored) with(e edit) stored {
	switch {
	case e.names != nil:
		names := maps.Clone(s.names)
		maps.Copy(names, e.names)
		maps.DeleteFunc(names, func(_ string, n *inode) bool { return n == nil })
		return stored{names: names}
	case e.cut:
		return stored{data: resized(s.data, e.at)}
	}
	data := resized(s.data, max(len(s.data), e.at+len(e.data)))
	copy(data[e.at:], e.data)
	return stored{data: data}
}

func resized(data []byte, size int) []byte {
	fresh := make([]byte, size)
	copy(fresh, data)
	return fresh
}

// afterKill is the disk that the next process finds: it sees everything, and no more is synced than was.
func (d *fragileDisk) afterKill() *fragileDisk {
	copies := map[*inode]*inode{nil: nil}
	var copyOf func(*inode) *inode
	copyNames := func(names map[string]*inode) map[string]*inode {
		names = maps.Clone(names)
		for name, n := range names {
			names[name] = copyOf(n)
		}
		return names
	}
	copyOf = func(n *inode) *inode {
		if _, done := copies[n]; !done {
			c := &inode{stored{n.data, copyNames(n.names)}, stored{n.synced.data, copyNames(n.synced.names)}, slices.Clone(n.pending)}
			for i := range c.pending {
				c.pending[i].names = copyNames(c.pending[i].names)
			}
			copies[n] = c
		}
		return copies[n]
	}
	return &fragileDisk{root: copyOf(d.root), before: func() {}}
}

// afterPowerFailure is one of the disks that could be found: what was synced, and any part of the rest.
func (d *fragileDisk) afterPowerFailure(random *rand.Rand) *fragileDisk {
	return &fragileDisk{root: d.root.remains(random), before: func() {}}
}

func (n *inode) remains(random *rand.Rand) *inode {
	left := n.synced
	for _, e := range n.pending {
		switch fate := random.IntN(3); {
		case fate == 0:
		case fate == 1 || e.data == nil:
			left = left.with(e)
		default:
			left = left.with(left.tear(e, random))
		}
	}
	left.names = maps.Clone(left.names)
	for _, name := range slices.Sorted(maps.Keys(left.names)) {
		left.names[name] = left.names[name].remains(random)
	}
	return &inode{stored: left, synced: left}
}

// tear loses sectors of a write, and perhaps its end. Where the file grew, a lost one holds zeros or rubbish.
func (s stored) tear(e edit, random *rand.Rand) edit {
	e.data = slices.Clone(e.data[:min(len(e.data), random.IntN(2*len(e.data)))])
	filler := byte(random.IntN(2) * random.IntN(256))
	for from, end := e.at, e.at+len(e.data); from < end; from += sector - from%sector {
		if part := e.data[from-e.at : min(from+sector-from%sector, end)-e.at]; random.IntN(4) == 0 {
			copy(part, bytes.Repeat([]byte{filler}, sector))
			copy(part, s.data[min(from, len(s.data)):])
		}
	}
	return e
}

func (d *fragileDisk) change(n *inode, e edit) error {
	if n == nil {
		return fs.ErrNotExist
	}
	d.before()
	n.stored, n.pending = n.with(e), append(n.pending, e)
	return nil
}

func (d *fragileDisk) find(name string) *inode {
	n := d.root
	for part := range strings.SplitSeq(name, "/") {
		if part != "" && n != nil {
			n = n.names[part]
		}
	}
	return n
}

func (d *fragileDisk) link(name string, n *inode) error {
	return d.change(d.find(path.Dir(name)), edit{names: map[string]*inode{path.Base(name): n}})
}

func (d *fragileDisk) Remove(name string) error { return d.link(name, nil) }

func (d *fragileDisk) Mkdir(name string) error {
	if d.find(name) != nil {
		return fs.ErrExist
	}
	return d.link(name, newFolder())
}

// Rename works within one folder.
func (d *fragileDisk) Rename(from, to string) error {
	return d.change(d.find(path.Dir(from)), edit{names: map[string]*inode{path.Base(from): nil, path.Base(to): d.find(from)}})
}

func (d *fragileDisk) ReadFile(name string) ([]byte, error) {
	if n := d.find(name); n != nil {
		return slices.Clone(n.data), nil
	}
	return nil, fs.ErrNotExist
}

func (d *fragileDisk) ReadDir(name string) ([]fs.DirEntry, error) {
	folder, listing := d.find(name), fstest.MapFS{}
	if folder == nil {
		return nil, fs.ErrNotExist
	}
	for name := range folder.names {
		listing[name] = &fstest.MapFile{}
	}
	return listing.ReadDir(".")
}

func (d *fragileDisk) Open(name string, flags int) (durable.File, error) {
	file := fragileFile{d, d.find(name), name}
	switch {
	case file.inode == nil && flags&os.O_CREATE != 0:
		file.inode = new(inode)
		return file, d.link(name, file.inode)
	case file.inode == nil:
		return nil, fs.ErrNotExist
	case flags&os.O_TRUNC != 0:
		return file, file.Truncate(0)
	}
	return file, nil
}

type fragileFile struct {
	disk  *fragileDisk
	inode *inode
	name  string
}

func (f fragileFile) Name() string { return f.name }
func (f fragileFile) Close() error { return nil }

func (f fragileFile) ReadAt(to []byte, at int64) (int, error) {
	return bytes.NewReader(f.inode.data).ReadAt(to, at)
}

func (f fragileFile) WriteAt(data []byte, at int64) (int, error) {
	return len(data), f.disk.change(f.inode, edit{at: int(at), data: slices.Clone(data)})
}

func (f fragileFile) Truncate(size int64) error {
	return f.disk.change(f.inode, edit{cut: true, at: int(size)})
}

func (f fragileFile) Sync() error {
	f.disk.before()
	f.inode.synced, f.inode.pending = f.inode.stored, nil
	return nil
}
