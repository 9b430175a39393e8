package yarnsim

import (
	"errors"
	"fmt"
	"time"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

const (
	maxNodes      = 50_000
	maxNodeVcores = 40_000
	maxNodeGPUs   = 1024
	maxNodeMB     = 1 << 30
)

type block struct {
	Nodes         int           `hcl:"nodes,optional"`
	NodeCPU       int64         `hcl:"node_cpu,optional"`
	NodeMemory    int64         `hcl:"node_memory,optional"`
	NodeGPUs      int64         `hcl:"node_gpus,optional"`
	OthersMemory  int64         `hcl:"others_memory,optional"`
	WorkDir       string        `hcl:"work_dir,optional"`
	Heartbeat     time.Duration `hcl:"heartbeat_interval,optional"`
	MHzPerVcore   int64         `hcl:"mhz_per_vcore,optional"`
	MinimumMemory int64         `hcl:"minimum_memory,optional"`
	Shutdown      time.Duration `hcl:"shutdown_time,optional"`

	Seed            uint64        `hcl:"seed,optional"`
	GrantDelay      time.Duration `hcl:"grant_delay,optional"`
	SlowLaunches    float64       `hcl:"slow_launches,optional"`
	LaunchDelay     time.Duration `hcl:"launch_delay,optional"`
	FailedLaunches  float64       `hcl:"failed_launches,optional"`
	LostReplies     float64       `hcl:"lost_replies,optional"`
	NodeLossEvery   time.Duration `hcl:"node_loss_every,optional"`
	RestartEvery    time.Duration `hcl:"restart_every,optional"`
	PreemptionEvery time.Duration `hcl:"preemption_every,optional"`
}

type settings struct {
	workDir  string
	shutdown time.Duration
	cluster  sim.Config
	master   appmaster.Config
}

func readSettings(config base.Config) (settings, error) {
	b := block{
		Nodes: 4, NodeCPU: 8000, NodeMemory: 16384, Heartbeat: 200 * time.Millisecond,
		MHzPerVcore: 100, MinimumMemory: 128, LaunchDelay: 30 * time.Second,
	}
	if err := config.Decode(&b); err != nil {
		return settings{}, err
	}
	master := appmaster.Config{
		Queue: sim.Queue, Heartbeat: b.Heartbeat, Brisk: b.Heartbeat / 10,
		MHzPerVcore: b.MHzPerVcore, MinimumMB: b.MinimumMemory, StepMB: b.MinimumMemory,
		CoreMHz: max(b.MHzPerVcore, 1000), // By default its vcores are far less than a core, so that small jobs stay small.
	}
	if err := master.Check(config, b.WorkDir); err != nil {
		return settings{}, err
	}
	if err := b.check(config); err != nil {
		return settings{}, err
	}
	return settings{workDir: b.WorkDir, shutdown: b.Shutdown, master: master, cluster: sim.Config{
		Hardware: sim.Hardware{
			Nodes: b.Nodes, NodeMB: b.NodeMemory, NodeVcores: int32(b.NodeCPU / b.MHzPerVcore), NodeGPUs: b.NodeGPUs,
			OthersMB: b.OthersMemory, MinimumMB: b.MinimumMemory, CountsCPU: true,
		},
		Seed:          b.Seed,
		GrantInterval: time.Millisecond,
		Faults: sim.Faults{
			GrantDelay: b.GrantDelay, SlowLaunches: b.SlowLaunches, LaunchDelay: b.LaunchDelay, FailedLaunches: b.FailedLaunches,
			LostReplies: b.LostReplies, NodeLossEvery: b.NodeLossEvery, RestartEvery: b.RestartEvery, PreemptionEvery: b.PreemptionEvery,
		},
	}}, nil
}

func (b block) check(config base.Config) error {
	var faults []error
	need := func(ok bool, attribute, rule string) {
		if !ok {
			faults = append(faults, config.Errorf(attribute, "It must be %s.", rule))
		}
	}
	between := func(attribute string, value, low, high int64, unit string) {
		need(low <= value && value <= high, attribute, fmt.Sprintf("from %d to %d%s", low, high, unit))
	}
	share := func(attribute string, value float64) {
		need(0 <= value && value <= 1, attribute, "a share from 0 to 1")
	}
	delay := func(attribute string, value time.Duration) { need(value <= time.Hour, attribute, "at most 1h") }
	every := func(attribute string, value time.Duration) {
		need(value == 0 || time.Second <= value && value <= 1000*time.Hour, attribute, "from 1s to 1000h")
	}

	between("nodes", int64(b.Nodes), 1, maxNodes, "")
	between("node_cpu", b.NodeCPU, b.MHzPerVcore, maxNodeVcores*b.MHzPerVcore, " MHz, given mhz_per_vcore")
	between("node_memory", b.NodeMemory, b.MinimumMemory, maxNodeMB, " MB, given minimum_memory")
	between("node_gpus", b.NodeGPUs, 0, maxNodeGPUs, "")
	between("others_memory", b.OthersMemory, 0, b.NodeMemory, " MB, given node_memory")
	delay("shutdown_time", b.Shutdown)
	delay("grant_delay", b.GrantDelay)
	share("slow_launches", b.SlowLaunches)
	delay("launch_delay", b.LaunchDelay)
	share("failed_launches", b.FailedLaunches)
	share("lost_replies", b.LostReplies)
	every("node_loss_every", b.NodeLossEvery)
	every("restart_every", b.RestartEvery)
	every("preemption_every", b.PreemptionEvery)
	return errors.Join(faults...)
}
