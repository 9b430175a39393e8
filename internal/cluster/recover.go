package cluster

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/google/uuid"
	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/cluster/raftlog"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// Survivor describes a stopped server's data. Of several, the one with the
// highest term, and then the highest index, has the most writes.
type Survivor struct {
	ID                  string
	LastTerm, LastIndex uint64
}

// Inspect describes the data directory of a stopped server.
func Inspect(dataDir string) (Survivor, error) {
	return withSurvivor(dataDir, func(Options, *storage) error { return nil })
}

// Recover makes a stopped server the only member of a new cluster that holds
// all of its log. The cluster's ID changes, so that the former members are
// refused until they are wiped, and its epoch rises, so that engines refuse them too.
func Recover(dataDir string) (Survivor, error) {
	return withSurvivor(dataDir, func(opts Options, disk *storage) error {
		id := disk.dir.get().ServerID
		// The server records its real address once it leads.
		address, transport := raft.NewInmemTransport("unknown:0")
		alone := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id), Address: address}}}
		if err := disk.dir.update(func(id *identity) { id.ClusterID = uuid.NewString() }); err != nil {
			return err
		}
		fsm, err := newMachine(state.NewStore(access.Guard), disk, opts.Halt)
		if err != nil {
			return err
		}
		return raft.RecoverCluster(opts.raftConfig(id), recoveringMachine{fsm}, disk.log, disk.log, disk.snapshots, transport, alone)
	})
}

// recoveringMachine raises the epoch in the snapshot that recovery takes once it has applied the log.
type recoveringMachine struct{ machine }

func (m recoveringMachine) Snapshot() (raft.FSMSnapshot, error) {
	if err := raiseEpoch(m.Store, 0); err != nil {
		return nil, err
	}
	return m.machine.Snapshot()
}

func withSurvivor(dataDir string, act func(Options, *storage) error) (survivor Survivor, err error) {
	if !raftlog.Exists(filepath.Join(dataDir, raftDir, logDir)) {
		return survivor, fmt.Errorf("%s is not the data_dir of an usher server: it has no raft log", dataDir)
	}
	defer catchDamage(dataDir, &err)
	opts := Options{DataDir: dataDir, Halt: func(err error) { panic(err) }}.withDefaults()
	disk, err := openStorage(opts)
	if err != nil {
		return survivor, err
	}
	defer func() { err = errors.Join(err, disk.Close()) }()

	survivor.ID = disk.dir.get().ServerID
	if survivor.LastTerm, survivor.LastIndex, err = disk.lastEntry(); err != nil {
		return survivor, err
	} else if survivor.LastIndex == 0 {
		return survivor, fmt.Errorf("the server in %s never joined a cluster, so it has nothing to recover", dataDir)
	}
	return survivor, act(opts, disk)
}

func (s *storage) lastEntry() (term, index uint64, err error) {
	var last raft.Log
	if index, err = s.log.LastIndex(); err == nil && index > 0 {
		err = s.log.GetLog(index, &last)
	}
	snapshots, listErr := s.snapshots.List()
	if len(snapshots) > 0 && snapshots[0].Index > last.Index {
		last.Term, last.Index = snapshots[0].Term, snapshots[0].Index
	}
	return last.Term, last.Index, errors.Join(err, listErr)
}

const damageAdvice = "if other servers have a quorum, empty data_dir to rejoin as a new server; if not, empty it and restore a backup"

// catchDamage is deferred while data is loaded, since raft panics on a log that lacks an entry.
func catchDamage(dataDir string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the data in data_dir %s cannot be loaded: %v; %s", dataDir, cause, damageAdvice)
	}
}
