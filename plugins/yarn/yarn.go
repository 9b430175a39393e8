// Package yarn is the allocator that runs tasks as containers on Hadoop YARN.
//
// It is an unmanaged ApplicationMaster that speaks Hadoop RPC itself, so it
// needs no JVM. It asks for each container once, and so is never granted more
// than it needs.
package yarn

import (
	"cmp"
	"context"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/rpc"
)

// Serve runs this process as the plugin.
func Serve() { allocator.Serve(New()) }

// New returns the YARN allocator.
func New() allocator.Allocator { return &yarn{} }

type yarn struct {
	settings settings
	runner   appmaster.Runner
}

func (y *yarn) Configure(_ context.Context, block base.Config) (_ *allocator.Capabilities, err error) {
	if y.settings, err = readSettings(block); err != nil {
		return nil, err
	}
	return &allocator.Capabilities{
		Drivers:        []string{"raw_exec"},
		Features:       []string{"artifact", "artifact.options", "config.work_dir", "cores", "device", "kill_signal"},
		Lacks:          []string{"kill_signal.other"},
		ReportsDevices: true,
		ReadsTasks:     true,
	}, nil
}

func (y *yarn) Run(ctx context.Context, session allocator.Session) error {
	client := rpc.NewClient(y.settings.managers, y.settings.user)
	defer client.Close()
	config := y.settings.master
	prepare := prepare
	if client.Security = y.settings.security; client.Security.Login != nil {
		prepare = prepareSecured
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go client.Security.Login.KeepFresh(ctx)
	}
	config.Prepare = func(allocation *allocator.Allocation) appmaster.Launch {
		return keepingLogs(prepare(allocation), session.Handover.GetLogRetention().AsDuration())
	}
	home := appmaster.Home(cmp.Or(y.settings.workDir, session.Handover.GetDefaultWorkDir()), "yarn", session.Handover)
	return y.runner.Run(ctx, config, home, cluster{client, y.settings, make(chan struct{}, maxRecordReads)}, session)
}
