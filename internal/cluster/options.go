package cluster

import (
	"cmp"
	"math"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/pki"
	"github.com/usher/usher/state"
)

// defaultPort is assumed for a RetryJoin entry that names none.
const defaultPort = "4748"

// Options configure a Node. Only DataDir is required; a zero takes the default.
type Options struct {
	DataDir string
	// Name is for people. The server's ID is random, and kept in DataDir.
	Name    string
	Version string
	// BindAddr is the HOST:PORT to listen on. Port 0 picks a free one.
	BindAddr string
	// AdvertiseAddr is where other servers reach this one: HOST or HOST:PORT.
	AdvertiseAddr string
	// HTTPAddr is where clients reach this server. It is only shown.
	HTTPAddr string
	// TLS, unless nil, makes the port mutual TLS, for servers alone.
	TLS *pki.Keyring

	// BootstrapExpect is how many new servers form a cluster together. Zero
	// means 1 without RetryJoin, and with it means to join and never to form.
	BootstrapExpect int
	RetryJoin       []string

	// HeartbeatTimeout is how long a leader or its followers may be silent.
	HeartbeatTimeout time.Duration
	// NoFastFailover waits that long even when most servers find the leader's port closed, or hear nothing from it.
	NoFastFailover bool
	// ServerStabilizationTime is how long a new server must keep up before it votes.
	ServerStabilizationTime time.Duration
	// DeadServerThreshold is how long a silent server stays a member when the cluster can spare it.
	DeadServerThreshold time.Duration

	// About every SnapshotInterval, a log that has gained SnapshotThreshold entries,
	// or changed as many rows, is replaced by a snapshot, all but its last TrailingLogs.
	SnapshotInterval  time.Duration
	SnapshotThreshold uint64
	TrailingLogs      uint64

	Logger hclog.Logger
	// Halt is told why the server cannot go on: its disk fails writes, or it
	// met an entry that it does not know. It must not return. The default logs and exits.
	Halt func(error)

	// format is the newest that this server reads. Tests play other builds with it.
	format uint32
	// archiveAfter is how long a row must lie untouched. Like limits, it is set only by tests.
	archiveAfter time.Duration
	limits       portLimits
}

func (o Options) withDefaults() Options {
	if o.Name == "" {
		o.Name, _ = os.Hostname() // A nameless server is shown by its ID.
	}
	if len(o.RetryJoin) == 0 {
		o.BootstrapExpect = cmp.Or(o.BootstrapExpect, 1)
	}
	o.BindAddr = cmp.Or(o.BindAddr, "127.0.0.1:0")
	o.HeartbeatTimeout = cmp.Or(o.HeartbeatTimeout, time.Second)
	o.ServerStabilizationTime = cmp.Or(o.ServerStabilizationTime, 10*time.Second)
	o.DeadServerThreshold = cmp.Or(o.DeadServerThreshold, 30*time.Second)
	o.SnapshotInterval = cmp.Or(o.SnapshotInterval, 30*time.Second)
	o.SnapshotThreshold = cmp.Or(o.SnapshotThreshold, 16384)
	o.TrailingLogs = cmp.Or(o.TrailingLogs, 10240)
	o.format = cmp.Or(o.format, state.Format)
	o.archiveAfter = cmp.Or(o.archiveAfter, time.Second)
	o.limits = cmp.Or(o.limits, defaultPortLimits())
	if o.Logger == nil {
		o.Logger = hclog.NewNullLogger()
	}
	if o.Halt == nil {
		o.Halt = func(err error) {
			o.Logger.Error("this server is stopping", "cause", err)
			os.Exit(1)
		}
	}
	return o
}

// patience is how long a request waits for a leader. Noticing a silent one
// takes up to three timeouts, and each split vote up to two more. A retry
// must also come while the state still has the first try's receipt.
func (o Options) patience() time.Duration {
	return min(max(7*o.HeartbeatTimeout, 5*time.Second), state.ReceiptLifetime/2)
}

func (o Options) raftConfig(id string) *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(id)
	config.Logger = newRaftLogger(o.Logger)
	config.HeartbeatTimeout = o.HeartbeatTimeout
	config.ElectionTimeout = o.HeartbeatTimeout
	// No read relies on the lease, so it is as long as raft allows, and a busy leader keeps its place.
	config.LeaderLeaseTimeout = o.HeartbeatTimeout
	// Writers that arrive during one disk sync share the next.
	config.BatchApplyCh = true
	config.MaxAppendEntries = 512
	// Raft would go by entries alone. The node decides instead.
	config.SnapshotThreshold = math.MaxUint64
	config.TrailingLogs = o.TrailingLogs
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true
	return config
}
