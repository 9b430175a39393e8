package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/state"
)

// diagnostics tells of this server's plugins and metrics.
type diagnostics struct {
	server  *leader.Server
	plugins *pluginhost.Host
	metrics http.Handler
}

const (
	pluginsPath = "/v1/operator/plugins"
	// onlyInstalled is for servers that ask each other, and have no use for what is running.
	onlyInstalled = "installed"
)

func (d *diagnostics) listPlugins(r *request) (any, error) {
	if cluster.FromPeer(r.Request) {
		return d.ownPlugins(r), nil
	}
	return surveyPlugins(r.node, r.Request), nil
}

func (d *diagnostics) ownPlugins(r *request) api.ServerPlugins {
	own := api.ServerPlugins{Installed: d.plugins.Installed()}
	own.Host, _ = os.Hostname() // Without it, no two servers are told apart.
	if r.flag(onlyInstalled) {
		return own
	}
	ctx, cancel := context.WithTimeout(r.Context(), peerPatience)
	defer cancel()
	for _, s := range d.plugins.Status() {
		// An allocator that cannot reach its engine is of no use, however well its process runs.
		if s.Kind == string(base.Allocator) && s.Health == pluginhost.Healthy {
			if ranking, err := d.server.Overview(ctx, s.Queue); err == nil && ranking.Outage != "" {
				s.Health, s.LastError, s.LastErrorAt = pluginhost.Degraded, ranking.Outage, time.Now()
			}
		}
		s.SetAside = stillSetAside(r.store.View(), s.SetAside)
		own.Running = append(own.Running, s)
	}
	return own
}

const maxSetAside = 100

// stillSetAside leaves out the jobs that wait no more.
func stillSetAside(view *state.View, all []api.SetAside) (listed []api.SetAside) {
	for _, s := range all {
		if len(listed) < maxSetAside && (s.JobID == "" || view.Job(s.Namespace, s.JobID).Queued()) {
			listed = append(listed, s)
		}
	}
	return listed
}

func surveyPlugins(node *cluster.Node, r *http.Request) []api.ServerPlugins {
	var servers []api.ServerPlugins
	for _, reply := range node.Forwarder().AskAll(r) {
		var server api.ServerPlugins
		err := reply.Err
		if err == nil && reply.Status != http.StatusOK {
			err = fmt.Errorf("it answered %d: %.200s", reply.Status, reply.Body)
		} else if err == nil {
			err = json.Unmarshal(reply.Body, &server)
		}
		if err != nil {
			server.Error = err.Error()
		}
		server.Server, server.Voter = reply.Server.Name, reply.Server.Voter
		server.Installed = append([]api.InstalledPlugin{}, server.Installed...)
		server.Running = append([]api.RunningPlugin{}, server.Running...)
		servers = append(servers, server)
	}
	return servers
}

// CheckVoters refuses a queue that uses a plugin which some voter lacks, since
// any of them may become the leader. A voter that does not answer is passed
// over: losing one server must not freeze the config.
func CheckVoters(ctx context.Context, node *cluster.Node, queue *state.QueueConfig) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, pluginsPath+"?"+onlyInstalled+"=true", nil)
	if err != nil {
		return err
	}
	var faults []error
	host, _ := os.Hostname()
	for _, server := range surveyPlugins(node, request) {
		if !server.Voter || server.Error != "" {
			continue
		}
		if queue.Allocator.GetName() == "local" && server.Host != "" && server.Host != host {
			faults = append(faults, fmt.Errorf(`queue %q would lose its tasks in a failover, since allocator "local" serves one machine, `+
				`and server %s is on %s, not %s: use allocator "kubernetes", "nomad" or "yarn"`, queue.Name, server.Server, server.Host, host))
		}
		faults = append(faults, checkInstalled(server, base.Allocator, queue.Allocator))
		for _, weight := range queue.Weights {
			faults = append(faults, checkInstalled(server, base.Weight, weight.Plugin))
		}
	}
	return errors.Join(faults...)
}

func checkInstalled(server api.ServerPlugins, kind base.Kind, block *state.Plugin) error {
	if block == nil {
		return nil
	}
	problem := fmt.Sprintf("its plugin_dir has no usher-%s-%s", kind, block.Name)
	if i := slices.IndexFunc(server.Installed, func(p api.InstalledPlugin) bool { return p.Kind == string(kind) && p.Name == block.Name }); i >= 0 {
		problem = server.Installed[i].Problem
	}
	if problem == "" {
		return nil
	}
	return fmt.Errorf("%s:%d: server %s could not run %s plugin %q if it became the leader: %s. Put that right, or apply with -force",
		block.File, block.Line, server.Server, kind, block.Name, problem)
}
