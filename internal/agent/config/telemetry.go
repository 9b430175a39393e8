package config

import (
	"strings"
	"time"
)

// Telemetry says where metrics go.
type Telemetry struct {
	CollectionInterval time.Duration
	PrometheusMetrics  bool
	StatsdAddress      string
	StatsiteAddress    string
	// DisableHostname keeps the server's name out of the gauges that go to statsd and statsite.
	DisableHostname bool
	// Allowed and Blocked are prefixes of metrics' names. The longest match decides, or else FilterDefault.
	Allowed, Blocked []string
	FilterDefault    bool
}

func (c *Telemetry) read(s *section) {
	s.duration("collection_interval", &c.CollectionInterval, 10*time.Millisecond)
	s.boolean("prometheus_metrics", &c.PrometheusMetrics)
	s.sinkAddress("statsd_address", &c.StatsdAddress)
	s.sinkAddress("statsite_address", &c.StatsiteAddress)
	s.boolean("disable_hostname", &c.DisableHostname)
	s.boolean("filter_default", &c.FilterDefault)
	var rules []string
	if s.list("prefix_filter", &rules) {
		c.Allowed, c.Blocked = nil, nil
	}
	for _, rule := range rules {
		switch {
		case strings.HasPrefix(rule, "+usher."):
			c.Allowed = append(c.Allowed, rule[1:])
		case strings.HasPrefix(rule, "-usher."):
			c.Blocked = append(c.Blocked, rule[1:])
		default:
			s.failf("prefix_filter", `%q must be + or - and the start of a metric's name with dots, such as "-usher.raft"`, rule)
		}
	}
}

func (s *section) sinkAddress(name string, target *string) {
	if s.address(name, target) && isHost(*target) {
		s.failf(name, `%q needs a port: write HOST:PORT, such as "127.0.0.1:8125"`, *target)
	}
}
