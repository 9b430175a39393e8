package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/gcpacer"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
)

// replayFlags are the flags that simulate and tune share.
type replayFlags struct {
	cmd                   *cobra.Command
	log                   trace.Options
	procs, nodes, nodeCPU int
	nodeGPUs              int
	nodeMemory            cmdline.MegabytesFlag
	pluginDir             string
	squeeze               float64
	noLimits              bool
}

func addReplayFlags(cmd *cobra.Command) *replayFlags {
	f, flags := &replayFlags{cmd: cmd}, cmd.Flags()
	flags.IntVar(&f.procs, "procs", 0, "Replay on one pool of `N` processors, whatever the log's header says")
	flags.IntVar(&f.nodes, "nodes", 0, "Replay on `N` equal nodes; a job wider than one becomes a gang")
	flags.IntVar(&f.nodeCPU, "node-cpu", 0, "Give each node `MHZ` of CPU; a log's processor is 1000")
	flags.Var(&f.nodeMemory, "node-memory", "Give each node `SIZE` of memory, such as 64G; without it, memory holds no job back")
	flags.IntVar(&f.nodeGPUs, "node-gpus", 0, "Give each node, or the pool of -procs, `N` GPUs; without it, the log's are ignored")
	flags.StringVar(&f.log.Queue, "queue", "", "Use the queue `NAME`, where a config or a history has several")
	flags.StringVar(&f.log.Tenant, "tenant", "", "Take tenants from the log's `COLUMN`, such as account")
	flags.StringVar((*string)(&f.log.Dates), "dates", "", "Read dates such as 01/02/2030 in the `ORDER` dmy or mdy")
	flags.StringVar(&f.pluginDir, "plugin-dir", "", "Look for weight plugins in `DIR`, in place of the config's plugin_dir")
	flags.Float64Var(&f.squeeze, "load", 1, "Divide submit times by `X`, which multiplies the load by it")
	flags.BoolVar(&f.noLimits, "no-limits", false, "Forget the log's time limits, as if no job had stated one")
	return f
}

// load reads the configs, or takes the default queue if there is none, and then the log.
func (f *replayFlags) load(files []string, logFile string) (policies []replay.Policy, workload *replay.Workload, err error) {
	if err := f.check(); err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		p, err := f.loadPolicy(file)
		if err != nil {
			return nil, nil, err
		}
		policies = append(policies, p)
	}
	if policies == nil {
		policies = []replay.Policy{{Name: "default queue", Queue: config.DefaultQueue(), Plugins: pluginhost.Options{Dir: f.pluginDir}}}
	}
	workload, err = f.loadWorkload(logFile)
	gcpacer.Batch()
	return policies, workload, err
}

func (f *replayFlags) check() error {
	const most, minLoad, maxLoad = 1_000_000_000, 0.01, 1000
	switch {
	case f.nodes > replay.MaxNodes || f.procs > most || f.nodeCPU > most:
		return exit.Usagef("a cluster has at most %d nodes, and -procs and -node-cpu are at most %d", replay.MaxNodes, most)
	case f.nodeGPUs > trace.MaxGPUs:
		return exit.Usagef("-node-gpus is at most %d", trace.MaxGPUs)
	case !(minLoad <= f.squeeze && f.squeeze <= maxLoad):
		return exit.Usagef("-load must be from %v to %v: 1.25 is a quarter more than the log has", minLoad, maxLoad)
	case f.nodeCPU == 0 && f.procs == 0 && (f.nodes > 0 || f.nodeMemory > 0):
		return exit.Usagef("say how large a node is with -node-cpu: 32 processors are 32000")
	case !slices.Contains([]trace.DateOrder{"", trace.DayFirst, trace.MonthFirst}, f.log.Dates):
		return exit.Usagef("-dates cannot be %q: give dmy or mdy", f.log.Dates)
	}
	return cmp.Or(cmdline.AtLeast(f.cmd, 1, "procs", "nodes", "node-cpu", "node-gpus"), cmdline.Exclusive(f.cmd, "procs", "nodes", "node-cpu", "node-memory"))
}

func (f *replayFlags) loadPolicy(file string) (replay.Policy, error) {
	queues, err := config.LoadQueues(file)
	if err != nil {
		return replay.Policy{}, err
	}
	var names []string
	for _, queue := range queues {
		names = append(names, queue.Name)
	}
	at := slices.Index(names, f.log.Queue)
	if at < 0 && len(queues) > 1 {
		return replay.Policy{}, exit.Usagef("%s has the queues %s: pick one with -queue", file, strings.Join(names, ", "))
	}
	settings, err := config.Load(file)
	if err != nil {
		return replay.Policy{}, err
	}
	settings.PluginDir = cmp.Or(f.pluginDir, settings.PluginDir)
	return replay.Policy{Name: file, Queue: queues[max(0, at)], Plugins: agent.PluginOptions(settings)}, nil
}

func (f *replayFlags) loadWorkload(file string) (*replay.Workload, error) {
	f.log.GPUs = f.nodeGPUs > 0
	log, err := f.readLog(file)
	if err != nil {
		return nil, err
	}
	cluster := replay.Processors(cmp.Or(int64(f.procs), log.Processors))
	if f.nodeCPU > 0 {
		cluster = replay.Cluster{Nodes: max(1, f.nodes), CPUMHz: int64(f.nodeCPU), MemoryMB: int64(f.nodeMemory)}
	}
	if cluster.GPUs = int64(f.nodeGPUs); cluster.CPUMHz == 0 {
		return nil, exit.Advise(fmt.Errorf("%s does not say how large the cluster is", fileio.Name(file)),
			"Give -procs N, or -nodes N with -node-cpu MHZ and -node-memory SIZE.")
	}
	workload, err := replay.Fit(log, cluster)
	if err != nil {
		return nil, exit.Advise(fmt.Errorf("%s: %w", fileio.Name(file), err), "Give a larger cluster. -node-cpu is in MHz, and a log's processor is 1000.")
	}
	if workload.Squeeze(f.squeeze); f.noLimits {
		workload.ForgetLimits()
	}
	for _, warning := range workload.Warnings {
		console.Warn(f.cmd.ErrOrStderr(), fileio.Name(file)+": "+warning)
	}
	return workload, nil
}

func (f *replayFlags) readLog(name string) (*trace.Log, error) {
	source, done, err := fileio.Open(f.cmd, name)
	if err != nil {
		return nil, err
	}
	defer done()
	log, err := trace.Read(source, f.log)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileio.Name(name), err)
	}
	return log, nil
}

func adviseOnPlugins(err error) error {
	if errors.Is(err, pluginhost.ErrNotInstalled) {
		return exit.Advise(err, "Name the plugin's directory with -plugin-dir, or with plugin_dir in the config.")
	}
	return err
}
