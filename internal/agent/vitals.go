package agent

import (
	"github.com/armon/go-metrics"

	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

// publishVitals keeps up the gauges that say whether the server can do its work.
func (a *Agent) publishVitals(store *state.Store) {
	troubles := troubles{}
	for alive := true; alive; alive = ctxtime.Sleep(a.life, a.settings.Telemetry.CollectionInterval) {
		leads := a.node.IsLeader()
		var voters, answering float32
		for _, member := range a.node.Members() {
			voters += oneIf(member.Voter)
			answering += oneIf(member.Voter && member.Alive)
		}
		metrics.SetGauge([]string{"server", "leader"}, oneIf(leads))
		metrics.SetGauge([]string{"server", "has_leader"}, oneIf(a.node.Leader() != ""))
		metrics.SetGauge([]string{"server", "voters"}, voters)
		metrics.SetGauge([]string{"server", "voters_alive"}, answering)
		metrics.SetGauge([]string{"server", "max_waiting_jobs"}, float32(a.settings.Limits.MaxWaitingJobs))
		metrics.SetGauge([]string{"server", "job_data_bytes"}, float32(store.View().JobDataBytes()))
		metrics.SetGauge([]string{"server", "finished_data_bytes"}, float32(store.View().FinishedDataBytes()))

		if leads {
			for queue := range store.View().Queues() {
				troubles[subject{queue: queue.Config.Name}] = queue.Paused
			}
		}
		for _, plugin := range a.plugins.Status() {
			key := subject{plugin.Queue, plugin.Name}
			troubles[key] = troubles[key] || plugin.Health != pluginhost.Healthy
		}
		troubles.publish()
	}
}

// subject is a queue, or one of its plugins.
type subject struct{ queue, plugin string }

// troubles says which queues are paused and which plugins unhealthy. It keeps
// its keys, so that a gauge falls to 0 once its subject is gone or another server leads.
type troubles map[subject]bool

func (t troubles) publish() {
	for key, troubled := range t {
		labels := []metrics.Label{{Name: "queue", Value: key.queue}}
		if key.plugin == "" {
			metrics.SetGaugeWithLabels([]string{"queue", "paused"}, oneIf(troubled), labels)
		} else {
			metrics.SetGaugeWithLabels([]string{"plugin", "unhealthy"}, oneIf(troubled), append(labels, metrics.Label{Name: "plugin", Value: key.plugin}))
		}
		t[key] = false
	}
}

func oneIf(condition bool) float32 {
	if condition {
		return 1
	}
	return 0
}
