package config

import (
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
)

var (
	serverName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)
	hostName   = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,252}$`)
	sha256Hex  = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
)

// readSettings reads all of a file but its queues.
func (c *Config) readSettings(s *section) {
	s.str("data_dir", &c.DataDir)
	s.str("plugin_dir", &c.PluginDir)
	if s.str("name", &c.Name) && !serverName.MatchString(c.Name) {
		s.failf("name", "%q must be up to 128 letters, digits, dots, - and _", c.Name)
	}
	if s.str("bind_addr", &c.BindAddr) && !isHost(c.BindAddr) {
		s.failf("bind_addr", `%q must be an IP address or host name, such as "127.0.0.1"; ports go in the ports block`, c.BindAddr)
	}
	s.boolean("insecure", &c.Insecure)
	s.addresses("allowed_hosts", &c.AllowedHosts)
	s.choice("log_level", &c.LogLevel, "trace", "debug", "info", "warn", "error", "off")
	s.boolean("log_json", &c.LogJSON)
	if s.address("advertise", &c.Advertise.HTTP) {
		c.Advertise.Raft = c.Advertise.HTTP
		if !isHost(c.Advertise.HTTP) {
			s.failf("advertise", `one port cannot serve for both: write advertise { http = "HOST:PORT" } and the same for raft`)
		}
	}
	s.block("advertise", func(s *section) {
		s.address("http", &c.Advertise.HTTP)
		s.address("raft", &c.Advertise.Raft)
	})
	s.block("ports", func(s *section) {
		number(s, "http", &c.Ports.HTTP, 0, math.MaxUint16)
		number(s, "raft", &c.Ports.Raft, 0, math.MaxUint16)
		if c.Ports.HTTP == c.Ports.Raft && c.Ports.HTTP != 0 {
			s.failf("ports", "http and raft are both %d: give each its own", c.Ports.HTTP)
		}
	})
	s.block("tls", c.TLS.read)
	s.block("server", c.Server.read)
	s.block("telemetry", c.Telemetry.read)
	s.block("acl", c.ACL.read)
	s.block("audit", c.Audit.read)
	s.block("limits", c.Limits.read)
	s.named("notify", c.readReceiver)
	s.named("plugin", c.readPlugin)
}

func (c *Server) read(s *section) {
	if number(s, "bootstrap_expect", &c.BootstrapExpect, 0, 5) {
		c.expectSet = true
		if c.BootstrapExpect == 2 || c.BootstrapExpect == 4 {
			s.failf("bootstrap_expect", "must be 1, 3 or 5: %d servers survive no more failures than %d", c.BootstrapExpect, c.BootstrapExpect-1)
		}
	}
	if s.addresses("retry_join", &c.RetryJoin) && len(c.RetryJoin) > 0 && !c.expectSet {
		// A server that is told where to join must not found a cluster of its own by default.
		c.BootstrapExpect = 0
	}
	s.duration("job_gc_threshold", &c.JobGCThreshold, time.Millisecond)
	s.duration("history_max_age", &c.HistoryMaxAge, time.Millisecond)
	number(s, "history_max_jobs", &c.HistoryMaxJobs, 1, math.MaxInt32)
	if s.duration("heartbeat_timeout", &c.HeartbeatTimeout, 20*time.Millisecond) && c.HeartbeatTimeout > time.Minute {
		s.failf("heartbeat_timeout", "must be at most 1m")
	}
	s.boolean("fast_failover", &c.FastFailover)
	s.duration("server_stabilization_time", &c.ServerStabilizationTime, time.Millisecond)
	s.duration("dead_server_threshold", &c.DeadServerThreshold, time.Millisecond)
	s.duration("snapshot_interval", &c.SnapshotInterval, 10*time.Millisecond)
	number(s, "snapshot_threshold", &c.SnapshotThreshold, 1, math.MaxInt32)
	number(s, "trailing_logs", &c.TrailingLogs, 1, math.MaxInt32)
}

func (c *Config) readPlugin(name string, s *section) {
	s.checkLabel("plugin", name)
	plugin := c.Plugins[name]
	if s.str("sha256", &plugin.SHA256) && !sha256Hex.MatchString(plugin.SHA256) {
		s.failf("sha256", "must be 64 hex digits, as sha256sum prints them")
	}
	plugin.SHA256 = strings.ToLower(plugin.SHA256)
	s.list("args", &plugin.Args)
	s.get("env", cty.Map(cty.String), `a map of strings, such as { REGION = "eu" }`, &plugin.Env)
	s.block("env", func(s *section) {
		plugin.Env = map[string]string{}
		for key := range s.body.Attributes {
			if value := ""; s.str(key, &value) {
				plugin.Env[key] = value
			}
		}
	})
	for key, value := range plugin.Env {
		if key == "" || strings.ContainsAny(key, "=\x00") || strings.ContainsRune(value, 0) {
			s.failf("env", "%q cannot be set: a name is not empty and holds no =, and neither it nor its value holds a NUL", key)
		}
	}
	if c.Plugins == nil {
		c.Plugins = map[string]Plugin{}
	}
	c.Plugins[name] = plugin
}

func (s *section) address(name string, target *string) bool {
	return s.str(name, target) && s.checkAddress(name, *target)
}

func (s *section) addresses(name string, target *[]string) bool {
	if !s.list(name, target) {
		return false
	}
	for _, address := range *target {
		s.checkAddress(name, address)
	}
	return true
}

func (s *section) checkAddress(name, address string) bool {
	if isHost(address) {
		return true
	}
	if host, port, err := net.SplitHostPort(address); err == nil && isHost(host) {
		if n, err := strconv.ParseUint(port, 10, 16); err == nil && n > 0 {
			return true
		}
	}
	s.failf(name, "%q must be HOST or HOST:PORT, with no scheme or path", address)
	return false
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostName.MatchString(text)
}
