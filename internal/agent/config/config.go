// Package config reads a server's HCL files and the queue blocks in them, and
// writes a queue back as HCL.
package config

import (
	"time"

	"github.com/usher/usher/state"
)

// Config is a server's settings.
type Config struct {
	// DataDir is empty unless set, since a file that only holds queues needs none.
	DataDir   string
	PluginDir string
	// Name is empty unless set.
	Name string
	// Insecure lets the server listen beyond loopback without tokens and TLS.
	Insecure     bool
	BindAddr     string
	Advertise    Advertise
	AllowedHosts []string
	// LogLevel is trace, debug, info, warn, error or off.
	LogLevel  string
	LogJSON   bool
	Ports     Ports
	Server    Server
	TLS       TLS
	Plugins   map[string]Plugin
	Receivers map[string]Receiver
	Telemetry Telemetry
	ACL       ACL
	Audit     Audit
	Limits    Limits
	// Queues are those that the files declare, each with an allocator. With
	// none, a server runs DefaultQueue.
	Queues []*state.QueueConfig
	// Sources holds "FILE:LINE" for each queue, by name.
	Sources map[string]string
}

// Advertise holds the addresses at which others reach this server. Each is
// empty, a host, or a host and port.
type Advertise struct{ HTTP, Raft string }

// Ports holds the ports to listen on. 0 picks a free one.
type Ports struct{ HTTP, Raft int }

// Server holds the settings of the cluster and its state.
type Server struct {
	// BootstrapExpect is how many servers form a new cluster. With 0, a server only joins.
	BootstrapExpect int
	RetryJoin       []string
	JobGCThreshold  time.Duration
	HistoryMaxAge   time.Duration
	HistoryMaxJobs  int
	FastFailover    bool

	// For each of the rest, a zero leaves the choice to the cluster.
	HeartbeatTimeout        time.Duration
	ServerStabilizationTime time.Duration
	DeadServerThreshold     time.Duration
	SnapshotInterval        time.Duration
	SnapshotThreshold       int
	TrailingLogs            int

	expectSet bool
}

// Plugin says how this server launches a plugin. It is never replicated.
type Plugin struct {
	SHA256 string
	Env    map[string]string
	Args   []string
}

// Default returns the settings of a server whose files say nothing.
func Default() *Config {
	return &Config{
		BindAddr: "127.0.0.1",
		LogLevel: "info",
		Ports:    Ports{HTTP: 4747, Raft: 4748},
		Server: Server{
			BootstrapExpect: 1,
			JobGCThreshold:  24 * time.Hour,
			HistoryMaxAge:   90 * 24 * time.Hour,
			HistoryMaxJobs:  1_000_000,
			FastFailover:    true,
		},
		Telemetry: Telemetry{CollectionInterval: time.Second, PrometheusMetrics: true, FilterDefault: true},
		Audit:     defaultAudit,
		Limits:    defaultLimits,
	}
}

// Dev returns the settings of a throwaway server. The caller gives it a DataDir.
func Dev() *Config {
	c := Default()
	c.Name = "dev"
	return c
}
