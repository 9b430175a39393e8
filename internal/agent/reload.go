package agent

import (
	"fmt"
	"reflect"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/config"
)

// reloadPatience bounds how long Reload waits for the queues to be applied, which goes on without it.
const reloadPatience = 10 * time.Second

// Reload takes the certificates, the log level, the receivers, the plugins and the queues from
// a new config, and warns of other changes, which need a restart. If a certificate
// is bad, nothing changes; if a plugin refuses its block, no queue does.
// It must not be called together with Shutdown.
func (a *Agent) Reload(settings *config.Config) error {
	settings = named(settings)
	if changed := needRestart(a.settings, settings); changed != nil {
		a.logger.Warn("some changes to the config take effect only after a restart", "settings", changed)
	}
	if err := a.reloadCertificates(settings.TLS); err != nil {
		return err
	}
	a.logger.SetLevel(hclog.LevelFromString(settings.LogLevel))
	a.server.SetReceivers(receiversOf(settings))
	a.plugins.Reload(settings.PluginDir, PluginOptions(settings).Plugins)
	if err := a.queues.accept(a.life, a.plugins, settings); err != nil {
		return err
	}
	return a.reloadQueues()
}

// reloadQueues sets the work no deadline, since a long queue takes minutes to rank.
func (a *Agent) reloadQueues() error {
	first := make(chan error, 1)
	a.background.Go(func() { a.queues.applyEventually(a.life, first) })
	select {
	case err := <-first:
		if err == nil || refused(err) {
			return err
		}
		return fmt.Errorf("the config's queues will be applied once there is a leader: %w", err)
	case <-time.After(reloadPatience):
		a.logger.Info("the config's queues will be applied once the leader has ranked their jobs")
		return nil
	}
}

func needRestart(before, after *config.Config) (changed []string) {
	for _, setting := range []struct {
		name          string
		before, after any
	}{
		{"data_dir", before.DataDir, after.DataDir},
		{"name", before.Name, after.Name},
		{"bind_addr", before.BindAddr, after.BindAddr},
		{"advertise", before.Advertise, after.Advertise},
		{"allowed_hosts", before.AllowedHosts, after.AllowedHosts},
		{"log_json", before.LogJSON, after.LogJSON},
		{"ports", before.Ports, after.Ports},
		{"tls.http", before.TLS.HTTP, after.TLS.HTTP},
		{"tls.rpc", before.TLS.RPC, after.TLS.RPC},
		{"server", before.Server, after.Server},
		{"acl", before.ACL, after.ACL},
		{"audit", before.Audit, after.Audit},
		{"limits", before.Limits, after.Limits},
		{"telemetry", before.Telemetry, after.Telemetry},
	} {
		if !reflect.DeepEqual(setting.before, setting.after) {
			changed = append(changed, setting.name)
		}
	}
	return changed
}
