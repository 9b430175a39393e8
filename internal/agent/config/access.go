package config

import (
	"math"
	"time"
)

// ACL says whether requests need tokens.
type ACL struct{ Enabled bool }

// Audit says where the audit log goes.
type Audit struct {
	// Enabled is nil unless set, and the log is then kept if tokens are in use.
	Enabled *bool
	// Path is empty unless set, for audit.log in data_dir.
	Path           string
	RotateBytes    int
	RotateMaxFiles int
}

// Audits reports whether the server keeps an audit log.
func (c *Config) Audits() bool {
	if c.Audit.Enabled != nil {
		return *c.Audit.Enabled
	}
	return c.ACL.Enabled || c.Audit.Path != ""
}

// Limits holds the limits that an operator can move.
type Limits struct {
	MaxQueues                int
	MaxTenants               int32
	MaxWaitingJobs           int32
	MaxParentJobs            int32
	MaxJobDataMB             int32
	MaxFinishedDataMB        int32
	MaxConnections           int
	MaxConnectionsPerAddress int
	MaxSubmissionsInFlight   int
	RequestsPerSecond        int
	// RequestTimeout is how long a client has to send a request.
	RequestTimeout time.Duration
}

var (
	defaultAudit  = Audit{RotateBytes: 100 << 20, RotateMaxFiles: 10}
	defaultLimits = Limits{
		MaxQueues: 64, MaxTenants: 10_000, MaxWaitingJobs: 2_000_000, MaxParentJobs: 100_000, MaxJobDataMB: 4096, MaxFinishedDataMB: 65_536,
		MaxConnections: 10_000, MaxConnectionsPerAddress: 5000,
		MaxSubmissionsInFlight: 4096, RequestsPerSecond: 50_000, RequestTimeout: 30 * time.Second,
	}
)

func (c *ACL) read(s *section) { s.boolean("enabled", &c.Enabled) }

func (c *Audit) read(s *section) {
	if enabled := false; s.boolean("enabled", &enabled) {
		c.Enabled = &enabled
	}
	s.str("path", &c.Path)
	number(s, "rotate_bytes", &c.RotateBytes, 1<<10, math.MaxInt32)
	number(s, "rotate_max_files", &c.RotateMaxFiles, 1, 1000)
}

func (c *Limits) read(s *section) {
	const most = 1_000_000_000
	number(s, "max_queues", &c.MaxQueues, 1, most)
	number(s, "max_tenants", &c.MaxTenants, 1, most)
	number(s, "max_waiting_jobs", &c.MaxWaitingJobs, 1, most)
	number(s, "max_parent_jobs", &c.MaxParentJobs, 1, most)
	number(s, "max_job_data_mb", &c.MaxJobDataMB, 1, most)
	number(s, "max_finished_data_mb", &c.MaxFinishedDataMB, 1, most)
	number(s, "max_connections", &c.MaxConnections, 1, most)
	number(s, "max_connections_per_address", &c.MaxConnectionsPerAddress, 1, most)
	number(s, "max_submissions_in_flight", &c.MaxSubmissionsInFlight, 1, most)
	number(s, "requests_per_second", &c.RequestsPerSecond, 1, most)
	s.duration("request_timeout", &c.RequestTimeout, 100*time.Millisecond)
}
