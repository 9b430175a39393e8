// Package agent turns a config into a running server: its log, metrics, state,
// raft node, plugins, leader's loops and HTTP API.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/httpapi"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/gcpacer"
	"github.com/usher/usher/internal/lib/pki"
	"github.com/usher/usher/internal/lib/version"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// Options holds what no config file says. The zero value is for production.
type Options struct {
	// LogOutput is standard error if nil.
	LogOutput io.Writer
	// OwnsProcess sends what libraries log by themselves to LogOutput too.
	OwnsProcess bool
	// Dev is for a server whose state will be thrown away: Shutdown then stops its tasks.
	Dev bool
	// WorkDir is a folder for tasks that all the cluster's servers share. The
	// default lies in data_dir, and so is this server's alone.
	WorkDir string
	// Clock is the system's if nil.
	Clock leader.Clock
}

// Agent is a running server.
type Agent struct {
	options Options
	// settings are those that it started with.
	settings *config.Config
	logger   hclog.Logger
	keyring  *pki.Keyring
	plugins  *pluginhost.Host
	node     *cluster.Node
	server   *leader.Server
	http     *httpServer
	queues   *fileQueues
	audit    *audit.Log

	// life ends when the agent begins to shut down, or cannot go on.
	life       context.Context
	end        context.CancelCauseFunc
	background sync.WaitGroup
	configured chan struct{}
	shutdown   sync.Once
}

var errShutdown = errors.New("the server is shutting down")

// loneStart bounds how long a lone server keeps requests waiting until it is ready for them.
const loneStart = 10 * time.Second

// Start returns once the server listens. A lone server has by then elected
// itself and applied its queues, unless loading its state takes long.
func Start(settings *config.Config, options Options) (*Agent, error) {
	if settings.DataDir == "" {
		return nil, errors.New(`the config has no data_dir: add one, such as data_dir = "/var/lib/usher", or use -dev for a server that keeps nothing`)
	}
	a := &Agent{options: options, settings: named(settings), configured: make(chan struct{})}
	a.life, a.end = context.WithCancelCause(context.Background())
	if a.logger = newLogger(settings, options.LogOutput); options.OwnsProcess {
		captureLibraryLogs(a.logger)
	}
	plugins := PluginOptions(settings)
	plugins.Logger = a.logger.Named("plugin")
	a.plugins = pluginhost.New(plugins)
	if err := a.start(); err != nil {
		a.end(err)
		return nil, errors.Join(err, a.release())
	}
	return a, nil
}

func (a *Agent) start() error {
	settings := a.settings
	dataDir, err := filepath.Abs(settings.DataDir)
	if err != nil {
		return fmt.Errorf("data_dir: %w", err)
	}
	host, err := bindHost(settings, a.logger)
	if err != nil {
		return err
	}
	if err := a.loadCertificates(); err != nil {
		return err
	}
	if err := makeDataDir(dataDir); err != nil {
		return err
	}
	telemetry, err := startTelemetry(settings.Telemetry, settings.Name)
	if err != nil {
		return err
	}
	ledger, err := openLedger(filepath.Join(dataDir, "queues.json"))
	if err != nil {
		return err
	}
	store, lone := state.NewStore(access.Guard), settings.Server.BootstrapExpect <= 1 && len(settings.Server.RetryJoin) == 0
	a.queues = &fileQueues{store: store, logger: a.logger.Named("config"), ledger: ledger, sharesTasks: lone || a.options.WorkDir != ""}
	if err := a.queues.accept(a.life, a.plugins, settings); err != nil {
		return err
	}

	a.background.Go(func() { gcpacer.Run(a.life) })
	var unbound error
	a.http, unbound = listen(host, settings, a.logger.Named("http"))
	// A port is usually taken by this same server, running already, and the lock on data_dir says that better.
	if a.node, err = cluster.Open(a.clusterOptions(host, dataDir), store); err != nil || unbound != nil {
		return cmp.Or(err, unbound)
	}
	if a.audit, err = openAudit(settings, a.logger.Named("audit")); err != nil {
		return err
	}
	a.server = leader.New(leader.Options{
		Store: store, Log: a.node, Plugins: a.plugins, Logger: a.logger.Named("server"), Configured: a.configured,
		Clock: cmp.Or(a.options.Clock, leader.SystemClock()),
		Vet:   a.vet,
		Limits: &state.Limits{
			MaxTenants: settings.Limits.MaxTenants, MaxWaitingJobs: settings.Limits.MaxWaitingJobs,
			MaxParentJobs: settings.Limits.MaxParentJobs, MaxJobDataMb: settings.Limits.MaxJobDataMB,
			MaxFinishedDataMb: settings.Limits.MaxFinishedDataMB,
		},
		MaxQueues: settings.Limits.MaxQueues,
		WorkDir:   cmp.Or(a.options.WorkDir, filepath.Join(dataDir, "tasks")),
		Retention: leader.Retention{Jobs: settings.Server.JobGCThreshold, History: settings.Server.HistoryMaxAge, HistorySize: settings.Server.HistoryMaxJobs},
	})
	a.server.SetReceivers(receiversOf(settings))
	shareLog := new(shares.Log)
	a.background.Go(func() { shareLog.Follow(a.life, store, a.server.Now) })
	handler := httpapi.New(httpapi.Options{
		Server: a.server, Node: a.node, Plugins: a.plugins, Config: settings, Logger: a.logger.Named("http"), Metrics: telemetry, Audit: a.audit,
		Shares: shareLog,
	})
	a.node.Forwarder().OnCommand(a.server.Submit)
	a.node.Lead(a.server.Lead)
	a.background.Go(func() { a.server.Follow(a.life) })
	a.queues.submit, a.queues.audit = a.node.Forwarder().Submit, a.audit
	a.background.Go(func() {
		defer close(a.configured)
		a.queues.applyEventually(a.life, nil)
	})
	a.background.Go(func() { a.publishVitals(store) })

	if lone {
		select {
		case <-a.configured:
		case <-time.After(loneStart):
		}
	}
	if settings.TLS.HTTP {
		a.http.listener = a.keyring.ForClients(a.http.listener)
	}
	a.http.serve(handler, a.end)
	a.logger.Info("server started", "name", settings.Name, "version", version.Number, "http", a.HTTPAddress(), "raft", a.RaftAddress())
	return nil
}

func (a *Agent) vet(ctx context.Context, queue *state.QueueConfig, force bool) error {
	several := a.settings.Server.BootstrapExpect > 1 || len(a.node.Members()) > 1
	// One that is there already may still have its weights changed.
	known := config.SamePlugin(queue.Allocator, a.server.Store().View().Queue(queue.Name).GetConfig().GetAllocator())
	if block := queue.Allocator; several && !known && block.GetName() == "local" && a.options.WorkDir == "" && !config.Sets(block, "work_dir") {
		return fmt.Errorf(`queue %q would start nothing after a failover, since allocator "local" keeps its claims in the first leader's data_dir: `+
			`if all servers are on one machine, give it a work_dir that they share; if not, use allocator "kubernetes", "nomad" or "yarn"`, queue.Name)
	}
	if force {
		return nil
	}
	return httpapi.CheckVoters(ctx, a.node, queue)
}

// HTTPAddress returns the HOST:PORT at which clients reach the server.
func (a *Agent) HTTPAddress() string { return a.http.address }

// RaftAddress returns the HOST:PORT at which other servers reach it.
func (a *Agent) RaftAddress() string { return a.node.Address() }

// Server returns the operations that the HTTP API calls.
func (a *Agent) Server() *leader.Server { return a.server }

// Node returns the server's part in its cluster.
func (a *Agent) Node() *cluster.Node { return a.node }

// Plugins returns the host of the server's plugins.
func (a *Agent) Plugins() *pluginhost.Host { return a.plugins }

// Configured closes once the config's queues have been applied, or passed over.
func (a *Agent) Configured() <-chan struct{} { return a.configured }

// Done closes when the server cannot go on, or Shutdown has been called.
func (a *Agent) Done() <-chan struct{} { return a.life.Done() }

// Err returns why the server cannot go on, if that is so. Shutdown is still to be called.
func (a *Agent) Err() error {
	if err := context.Cause(a.life); !errors.Is(err, errShutdown) {
		return err
	}
	return nil
}

// Shutdown hands leadership over, lets requests finish until ctx is done, and
// returns once no plugin is left. Tasks run on, unless Options.Dev is set.
func (a *Agent) Shutdown(ctx context.Context) (err error) {
	a.shutdown.Do(func() {
		a.logger.Info("shutting down")
		a.end(errShutdown)
		if a.options.Dev && a.node.IsLeader() {
			if err = a.server.StopTasks(ctx); err != nil {
				err = fmt.Errorf("some tasks may still be running: %w", err)
			}
		}
		if err := a.node.Operator().Leave(ctx); err != nil {
			a.logger.Warn("leadership was not handed over, so the others will hold an election", "error", err)
		}
		a.http.drain(ctx)
		err = errors.Join(err, a.release())
	})
	return err
}

// release closes whatever has been opened.
func (a *Agent) release() (err error) {
	a.background.Wait()
	if a.http != nil {
		a.http.close()
	}
	if a.node != nil {
		err = a.node.Close()
	}
	a.plugins.Close()
	return errors.Join(err, a.audit.Close())
}

// named gives a server without a name its machine's.
func named(settings *config.Config) *config.Config {
	copied := *settings
	if copied.Name == "" {
		copied.Name, _ = os.Hostname() // A name is only for people.
	}
	return &copied
}
