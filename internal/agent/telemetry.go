package agent

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/armon/go-metrics"
	prometheussink "github.com/armon/go-metrics/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/usher/usher/internal/agent/config"
)

// telemetry gathers metrics, and serves them as JSON or in Prometheus's format.
type telemetry struct {
	recent *metrics.InmemSink
	// exposition is nil if the config turns Prometheus off.
	exposition http.Handler
}

// go-metrics, which raft writes to as well, has one sink for the whole process.
// So the first agent's settings stand for any others, which only tests start.
var process struct {
	sync.Mutex
	telemetry *telemetry
}

func startTelemetry(settings config.Telemetry, server string) (*telemetry, error) {
	process.Lock()
	defer process.Unlock()
	if process.telemetry != nil {
		return process.telemetry, nil
	}
	t := &telemetry{recent: metrics.NewInmemSink(10*time.Second, time.Minute)}
	sinks := metrics.FanoutSink{t.recent}
	if settings.PrometheusMetrics {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		// Series do not expire, or a counter of something rare would keep starting over.
		sink, err := prometheussink.NewPrometheusSinkFrom(prometheussink.PrometheusOpts{Registerer: registry})
		if err != nil {
			return nil, fmt.Errorf("cannot set up Prometheus metrics: %w", err)
		}
		sinks, t.exposition = append(sinks, sink), promhttp.HandlerFor(registry, promhttp.HandlerOpts{
			ErrorHandling: promhttp.ContinueOnError, // One allocator's bad metric must not cost all the others.
		})
	}
	if settings.DisableHostname {
		server = ""
	}
	if address := settings.StatsdAddress; address != "" {
		sink, err := metrics.NewStatsdSink(address)
		if err != nil {
			return nil, fmt.Errorf("telemetry's statsd_address: %w", err)
		}
		sinks = append(sinks, nameGauges(sink, server))
	}
	if address := settings.StatsiteAddress; address != "" {
		sink, err := metrics.NewStatsiteSink(address)
		if err != nil {
			return nil, fmt.Errorf("telemetry's statsite_address: %w", err)
		}
		sinks = append(sinks, nameGauges(sink, server))
	}
	_, err := metrics.NewGlobal(&metrics.Config{
		ServiceName: "usher", FilterDefault: settings.FilterDefault, AllowedPrefixes: settings.Allowed, TimerGranularity: time.Millisecond,
		EnableRuntimeMetrics: true, ProfileInterval: settings.CollectionInterval,
		// raft puts each peer's ID in these names as well as in labels, and a wiped server gets a new ID.
		BlockedPrefixes: append([]string{
			"usher.raft.replication.appendEntries.rpc.", "usher.raft.replication.appendEntries.logs.",
			"usher.raft.replication.heartbeat.", "usher.raft.replication.installSnapshot.",
		}, settings.Blocked...),
	}, sinks)
	if err != nil {
		return nil, fmt.Errorf("cannot set up metrics: %w", err)
	}
	process.telemetry = t
	return t, nil
}

// namedGauges puts the server's name in each gauge's, as Nomad does its host's. At
// statsd, counters and timers from several servers add up, but gauges overwrite each other.
type namedGauges struct {
	metrics.MetricSink
	server string
}

func nameGauges(sink metrics.MetricSink, server string) metrics.MetricSink {
	if server == "" {
		return sink
	}
	return namedGauges{sink, strings.ReplaceAll(server, ".", "_")}
}

func (s namedGauges) SetGaugeWithLabels(key []string, value float32, labels []metrics.Label) {
	s.MetricSink.SetGaugeWithLabels(slices.Concat(key[:1], []string{s.server}, key[1:]), value, labels)
}

func (t *telemetry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch format := r.URL.Query().Get("format"); {
	case format == "prometheus" && t.exposition != nil:
		t.exposition.ServeHTTP(w, r)
	case format == "prometheus":
		http.Error(w, "Prometheus metrics are off: set prometheus_metrics = true in the telemetry block", http.StatusUnsupportedMediaType)
	case format == "" || format == "json":
		summary, err := t.recent.DisplayMetrics(w, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(summary) // The client has gone.
	default:
		http.Error(w, fmt.Sprintf("format %q is neither json nor prometheus", format), http.StatusBadRequest)
	}
}
