// Package yarnsim is the YARN allocator's ApplicationMaster on a simulated
// cluster, which needs nothing installed and runs no process. It also has
// [Replay], which shows how other clients come to be granted too much.
package yarnsim

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

// The meta keys that say how a simulated task behaves.
const (
	durationKey = "usher_sim_duration"
	exitCodeKey = "usher_sim_exit_code"
)

// Serve runs this process as the plugin.
func Serve() { allocator.Serve(new(yarnsim)) }

type yarnsim struct {
	settings settings
	// onLaunch, if set, is told of each task that a node starts.
	onLaunch func(*protocol.LaunchContext)
}

func (y *yarnsim) Configure(_ context.Context, block base.Config) (_ *allocator.Capabilities, err error) {
	if y.settings, err = readSettings(block); err != nil {
		return nil, err
	}
	// Since nothing runs, any job will do.
	return &allocator.Capabilities{Drivers: []string{"*"}, Features: []string{"*"}, ReadsTasks: true, ReportsDevices: true}, nil
}

func (y *yarnsim) Run(ctx context.Context, session allocator.Session) error {
	// The default is one that all servers on a machine arrive at.
	dir := appmaster.Home(cmp.Or(y.settings.workDir, os.TempDir()), "yarnsim", session.Handover)

	cluster := &link{
		journal:  sim.NewJournal(dir, y.settings.cluster),
		network:  sim.NewNetwork(y.settings.cluster.Seed+session.Handover.GetFence().GetTerm(), y.settings.cluster.Faults),
		onLaunch: y.onLaunch,
	}
	defer cluster.journal.Close()
	config := y.settings.master
	config.Prepare = y.prepare
	return new(appmaster.Runner).Run(ctx, config, dir, cluster, session)
}

func (y *yarnsim) Logs(_ context.Context, request *allocator.LogsRequest, out io.Writer) error {
	text := "This task is simulated: no process runs, so there is no output.\n"
	skip := min(max(request.Offset, 0), int64(len(text)))
	if request.FromEnd {
		skip = int64(len(text)) - skip
	}
	if request.Stderr {
		return nil
	}
	_, err := io.WriteString(out, text[skip:])
	return err
}

func (y *yarnsim) prepare(allocation *allocator.Allocation) appmaster.Launch {
	tasks, err := workload.Tasks(allocation)
	if err != nil {
		return appmaster.Launch{Err: err}
	}
	launch, meta := appmaster.Launch{Task: tasks[0].Name}, tasks[0].Meta

	text := cmp.Or(strings.TrimSpace(meta[durationKey]), "1s")
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		launch.Err = fmt.Errorf("meta %s is %q; write a duration with its unit, such as \"90s\"", durationKey, text)
		return launch
	}
	text = cmp.Or(strings.TrimSpace(meta[exitCodeKey]), "0")
	exit, err := strconv.ParseUint(text, 10, 8)
	if err != nil {
		launch.Err = fmt.Errorf("meta %s is %q; write a number from 0 to 255", exitCodeKey, text)
		return launch
	}
	launch.Context = sim.WithHandler(sim.Pretend(allocation.Id, duration, int(exit)), y.settings.shutdown)
	return launch
}
