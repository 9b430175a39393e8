package agent

import (
	"cmp"
	"net"
	"path/filepath"
	"strconv"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/webhook"
	"github.com/usher/usher/internal/lib/pki"
	"github.com/usher/usher/internal/lib/version"
)

func (a *Agent) clusterOptions(host, dataDir string) cluster.Options {
	settings, server := a.settings, a.settings.Server
	var httpAddress string
	if a.http != nil {
		httpAddress = a.http.address
	}
	var keyring *pki.Keyring
	if settings.TLS.RPC {
		keyring = a.keyring
	}
	return cluster.Options{
		DataDir: dataDir, Name: settings.Name, Version: version.Number, Logger: a.logger.Named("cluster"),
		BindAddr:      net.JoinHostPort(host, strconv.Itoa(settings.Ports.Raft)),
		AdvertiseAddr: settings.Advertise.Raft, HTTPAddr: httpAddress, TLS: keyring,
		BootstrapExpect: server.BootstrapExpect, RetryJoin: server.RetryJoin,
		HeartbeatTimeout: server.HeartbeatTimeout, NoFastFailover: !server.FastFailover, ServerStabilizationTime: server.ServerStabilizationTime,
		DeadServerThreshold: server.DeadServerThreshold, SnapshotInterval: server.SnapshotInterval,
		SnapshotThreshold: uint64(server.SnapshotThreshold), TrailingLogs: uint64(server.TrailingLogs),
	}
}

// openAudit returns nil for a server that keeps no audit log.
func openAudit(settings *config.Config, logger hclog.Logger) (*audit.Log, error) {
	if !settings.Audits() {
		return nil, nil
	}
	where := settings.Audit
	where.Path = cmp.Or(where.Path, filepath.Join(settings.DataDir, "audit.log"))
	return audit.Open(where, logger)
}

// PluginOptions says where a config has plugins looked for, and how it has them launched.
func PluginOptions(settings *config.Config) pluginhost.Options {
	options := pluginhost.Options{Dir: settings.PluginDir, Plugins: map[string]pluginhost.Settings{}}
	for name, plugin := range settings.Plugins {
		options.Plugins[name] = pluginhost.Settings(plugin)
	}
	return options
}

func receiversOf(settings *config.Config) map[string]webhook.Receiver {
	receivers := map[string]webhook.Receiver{}
	for name, receiver := range settings.Receivers {
		receivers[name] = webhook.Receiver(receiver)
	}
	return receivers
}
