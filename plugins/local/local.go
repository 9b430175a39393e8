// Package local is the allocator that runs tasks as processes on the server's
// own machine, under a supervisor that outlives the server.
//
// The supervisor is this same executable, started under another name. Importing
// the package is all that a program needs to do for that.
package local

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/local/internal/supervisor"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

func init() { supervisor.RunIfAsked() }

// Serve runs this process as the plugin.
func Serve() {
	// It only passes messages on, and a second thread would be woken for each.
	runtime.GOMAXPROCS(1)
	allocator.Serve(New())
}

// New returns the allocator, for a program that serves it by itself.
func New() allocator.Allocator { return &local{discovery: usualDiscovery} }

type local struct {
	config    config
	discovery discovery
	// dir is nil until Run has found the queue's folder.
	dir atomic.Pointer[workdir.Dir]
}

// recheckInterval is how soon a mended work_dir or account is noticed.
const recheckInterval = time.Second

func (l *local) Configure(_ context.Context, block base.Config) (*allocator.Capabilities, error) {
	var err error
	if l.config, err = readConfig(block); err != nil {
		return nil, err
	}
	return &allocator.Capabilities{
		Drivers:        []string{"raw_exec"},
		Features:       features,
		ChoosesNodes:   true,
		Gangs:          true,
		ReadsTasks:     true,
		ReportsDevices: true,
		Accounts:       l.config.accounts(),
	}, nil
}

var features = []string{
	"multiple_tasks", "lifecycle", "leader", "kill_signal", "kill_timeout", "logs", "memory_max", "template", "config.work_dir",
	"cores", "device", "device.model", "device.constraint", "streams", "time_limit.update",
}

func (l *local) Run(ctx context.Context, session allocator.Session) error {
	settings, checkpoint, err := l.open(session.Handover)
	for outage := ""; err != nil; settings, checkpoint, err = l.open(session.Handover) {
		if err.Error() != outage {
			outage = err.Error()
			if err := session.Report(ctx, &allocator.Report{Outage: new(outage)}); err != nil {
				return err
			}
		}
		if !ctxtime.Sleep(ctx, recheckInterval) {
			return ctx.Err()
		}
	}

	// The first report holds the first capacity, so the checkpoint is committed
	// before anything is placed.
	commit := session.Report
	session.Report = func(ctx context.Context, report *allocator.Report) error {
		if checkpoint != nil {
			report.Checkpoint, report.Outage, checkpoint = checkpoint, new(""), nil
		}
		return commit(ctx, report)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return supervisor.Run(ctx, *l.dir.Load(), settings, l.config.assignAccounts(ctx, l.offerDevices(ctx, session)))
}

// open finds the queue's folder, and works out how tasks will run there.
func (l *local) open(handover *allocator.Handover) (supervisor.Settings, []byte, error) {
	home, err := findHome(l.config, handover)
	if err != nil {
		return supervisor.Settings{}, nil, err
	}
	l.dir.Store(&home.dir)
	settings := supervisor.Settings{
		MaxKillTimeout: l.config.MaxKillTimeout, ClaimsLost: home.claimsLost,
		Env: map[string]string{"PATH": defaultPath}, DeviceVariables: deviceVariables(l.config.Devices),
	}
	maps.Copy(settings.Env, l.config.TaskEnv)
	if settings.Node, err = describeNode(l.config, handover); err != nil {
		return settings, nil, err
	}
	if l.config.User != "" {
		if _, err = become(l.config.User); err != nil {
			err = fmt.Errorf("%w; change or remove user in the allocator block", err)
		}
	}
	return settings, home.checkpoint, err
}
