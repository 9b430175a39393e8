package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/google/uuid"

	"github.com/usher/usher/internal/cluster/raftlog"
	"github.com/usher/usher/internal/lib/durable"
)

const (
	lockFile     = "lock"
	identityFile = "server.json"
	raftDir      = "raft"
)

// identity is what a server must know before it opens its log.
type identity struct {
	// Format is the newest that any entry or snapshot here has.
	Format   uint32 `json:"format"`
	ServerID string `json:"server_id"`
	// ClusterID is empty until the server forms or joins a cluster, and then
	// never changes. It names the servers, so a restore leaves it alone.
	ClusterID string `json:"cluster_id,omitempty"`
	// Pledge lists, until then, the servers that it has agreed to form one with.
	Pledge []string `json:"pledge,omitempty"`
}

// dataDir is a data directory that this process alone has open.
type dataDir struct {
	path string
	lock *os.File

	mu       sync.Mutex
	identity identity
}

func openDataDir(path string, format uint32) (*dataDir, error) {
	if path == "" {
		return nil, errors.New("data_dir is not set")
	}
	if err := durable.System.MkdirAll(filepath.Join(path, raftDir)); err != nil {
		return nil, fmt.Errorf("data_dir %s cannot be used: %w", path, err)
	}
	lock, err := lockDataDir(path)
	if err != nil {
		return nil, err
	}
	d := &dataDir{path: path, lock: lock}
	// Raft makes its snapshots readable by all, so the folder is what keeps them private.
	if err := errors.Join(os.Chmod(d.raftPath(), 0o700), d.load(format)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func lockDataDir(path string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(path, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("data_dir %s cannot be used: %w", path, err)
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		holder, _ := os.ReadFile(lock.Name()) // The process ID only makes the message better.
		err = fmt.Errorf("data_dir %s is in use by another usher server (process %s): stop that one, or give this one a data_dir of its own",
			path, strings.TrimSpace(string(holder)))
	} else if err == nil {
		err = os.WriteFile(lock.Name(), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (d *dataDir) load(format uint32) error {
	file := filepath.Join(d.path, identityFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		if raftlog.Exists(d.raftPath(logDir)) {
			return fmt.Errorf("data_dir %s has a raft log but no %s: put that file back, or empty the folder to rejoin as a new server", d.path, identityFile)
		}
		return d.update(func(id *identity) { id.Format, id.ServerID = 1, uuid.NewString() })
	} else if err != nil {
		return err
	}
	err = json.Unmarshal(data, &d.identity)
	if d.identity.Format > format {
		return fmt.Errorf("data_dir %s holds data of format %d, written by a newer usher, and this one reads up to format %d: run the newer version",
			d.path, d.identity.Format, format)
	}
	if err != nil || uuid.Validate(d.identity.ServerID) != nil {
		return fmt.Errorf("%s is damaged: put it back from a copy, or empty data_dir to rejoin as a new server", file)
	}
	if raftlog.Exists(d.raftPath(logDir)) || d.identity.ClusterID == "" {
		return nil
	}
	// Whoever means to start afresh leaves nothing. A lone server would otherwise come up without its jobs.
	if left, err := os.ReadDir(d.raftPath()); err != nil || len(left) > 0 {
		return fmt.Errorf("data_dir %s has lost its raft log, in %s: put that back, or, %s", d.path, d.raftPath(logDir), damageAdvice)
	}
	// A voter that has forgotten its log and its vote could elect a leader that lacks acknowledged writes.
	return d.update(func(id *identity) { *id = identity{Format: 1, ServerID: uuid.NewString()} })
}

func (d *dataDir) raftPath(names ...string) string {
	return filepath.Join(d.path, raftDir, filepath.Join(names...))
}

func (d *dataDir) get() identity {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.identity
}

// update returns once the change is on disk.
func (d *dataDir) update(change func(*identity)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	changed := d.identity
	change(&changed)
	data, err := json.MarshalIndent(changed, "", "  ")
	if err != nil {
		return err
	}
	if err := durable.Replace(filepath.Join(d.path, identityFile), append(data, '\n')); err != nil {
		return fmt.Errorf("data_dir %s cannot be written: %w", d.path, err)
	}
	d.identity = changed
	return nil
}

// Close unlocks first: a child that has been forked, and has yet to run its program, would keep the lock.
func (d *dataDir) Close() error {
	return errors.Join(syscall.Flock(int(d.lock.Fd()), syscall.LOCK_UN), d.lock.Close())
}
