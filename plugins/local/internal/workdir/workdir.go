// Package workdir is what the local allocator keeps on disk for one queue:
//
//	control/            the folder's identity, the fence, the supervisor's lock, socket and log
//	control/journal     the file that the latest claims share
//	control/followers/  how far each follower of a log has read
//	running/ID          the claim of an allocation that has no outcome yet: a hard link to a journal
//	ended/ID            the same link afterwards, kept as a tombstone
//	allocs/ID/          the allocation's own files, laid out as Nomad does, if it runs as the server
//	allocs/ID/.logs/    its tasks' output
//	files/ID/           its own files, if it runs as another account, which owns this folder
//
// Only the supervisor, which holds the lock, changes claims and the fence.
package workdir

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/usher/usher/plugins/allocator"
)

// Passable lets a task's user through a folder, but not list or change it.
const Passable = 0o711

// Generation is the version of what plugin and supervisor say to each other.
// Each has a lock and a socket of its own, so that a supervisor can start while
// the one from before an upgrade sees its tasks out.
const Generation = 2

// SocketName is a supervisor's socket, in the control folder.
func SocketName(generation byte) string { return ofGeneration("socket", generation) }

func ofGeneration(name string, generation byte) string {
	if generation == 1 {
		return name
	}
	return fmt.Sprintf("%s.%d", name, generation)
}

// Dir is the absolute path of a queue's folder.
type Dir string

func (d Dir) join(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// Control is the folder that holds the supervisor's socket.
func (d Dir) Control() string { return d.join("control") }

// SupervisorLog is where the supervisor says why it failed.
func (d Dir) SupervisorLog() string { return d.join("control", "supervisor.log") }

// Spares holds empty folders for allocations to come.
func (d Dir) Spares() string { return d.join("control", "spares") }

// Allocs holds each allocation's Alloc.
func (d Dir) Allocs() string { return d.join("allocs") }

// Files holds the folders of the allocations that run as other accounts.
func (d Dir) Files() string { return d.join("files") }

// Alloc is the allocation's folder that only the server's account may enter.
func (d Dir) Alloc(id string) string { return d.join("allocs", FileName(id)) }

// FileName turns any text into one harmless path element. Plain names stay as
// they are, and others get a hash, so that no two meet.
func FileName(text string) string {
	const longest = 100
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_' {
			return r
		}
		return '_'
	}, text)
	if plain == text && text != "" && len(text) <= longest {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return plain[:min(len(plain), longest)] + "+" + hex.EncodeToString(sum[:8])
}

// Identity tells this folder from every other. It is empty if there is none.
func (d Dir) Identity() (string, error) {
	identity, err := os.ReadFile(d.join("control", "identity"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(identity)), err
}

// Create makes whatever is missing of the folder, and returns its identity.
func (d Dir) Create() (string, error) {
	if err := MakePassable(string(d)); err != nil {
		return "", err
	}
	// Whoever owns the folder could forge claims, or stand in for the supervisor.
	info, err := os.Lstat(string(d))
	if err != nil {
		return "", err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return "", fmt.Errorf("%s belongs to user %d, but the server runs as user %d", d, owner, os.Geteuid())
	}
	err = errors.Join(
		os.Chmod(string(d), Passable), MakePassable(d.Allocs()), MakePassable(d.Files()),
		os.MkdirAll(d.followers(), 0o700), os.MkdirAll(d.join(running), 0o700), os.MkdirAll(d.join(ended), 0o700))
	if err != nil {
		return "", err
	}
	if identity, err := d.Identity(); identity != "" || err != nil {
		return identity, err
	}
	// Of two servers that get here at once, the first to link wins.
	if err := d.writeDurably("identity", rand.Text(), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return d.Identity()
}

// MakePassable makes whatever is missing of a path, whatever the umask.
func MakePassable(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakePassable(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, Passable); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(path, Passable)
}

// ErrLocked means that a supervisor has the folder.
var ErrLocked = errors.New("another supervisor has the folder")

// Lock takes the folder until the file is closed in every process that has it.
func (d Dir) Lock(generation byte) (*os.File, error) {
	file, err := os.OpenFile(d.join("control", ofGeneration("lock", generation)), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
	}
	return file, nil
}

const fenceFormat = "epoch %d term %d"

// RaiseFence records that a leader has taken over, unless a later one has.
func (d Dir) RaiseFence(fence *allocator.Fence) error {
	path := d.join("control", "fence")
	latest := new(allocator.Fence)
	text, err := os.ReadFile(path)
	if err == nil {
		_, err = fmt.Sscanf(string(text), fenceFormat, &latest.Epoch, &latest.Term)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("reading %s: %w", path, err)
	case fence.Before(latest):
		return fmt.Errorf("this leader (epoch %d, term %d) has been replaced by a later one (epoch %d, term %d); "+
			"if there is none, as after a restore into a new cluster, remove %s",
			fence.GetEpoch(), fence.GetTerm(), latest.Epoch, latest.Term, path)
	case latest.Before(fence):
		return d.writeDurably("fence", fmt.Sprintf(fenceFormat, fence.GetEpoch(), fence.GetTerm()), os.Rename)
	}
	return nil
}

// writeDurably puts a line in a control file, whole or not at all.
func (d Dir) writeDurably(name, line string, publish func(from, to string) error) error {
	file, err := os.CreateTemp(d.Control(), name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(line + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := publish(file.Name(), d.join("control", name)); err != nil {
		return err
	}
	folder, err := os.Open(d.Control())
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
