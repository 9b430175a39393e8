package local

import (
	"strconv"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

const listedCards = `device "nvidia/gpu" { ids = ["GPU-a", "GPU-b"] }` + "\n"

func grant(task, name string, ids ...string) *allocator.DeviceGrant {
	return &allocator.DeviceGrant{Task: task, Name: name, Count: int64(len(ids)), Ids: ids}
}

func (r *rig) runOn(card string, task *nomad.Task) *allocator.Allocation {
	allocation := r.Place(task)
	allocation.Devices = []*allocator.DeviceGrant{grant(task.Name, "nvidia/gpu", card)}
	r.Start(allocation)
	return allocation
}

func TestBadDeviceBlocks(t *testing.T) {
	for body, want := range map[string]string{
		`device "gpu" { ids = ["a"] }`:                            "VENDOR/TYPE",
		`device "a/b" {}`:                                         `"ids" is required`,
		`device "a/b" { ids = ["x,y"] }`:                          `"x,y" is not an ID`,
		`device "a/b" { ids = [""] }`:                             `"" is not an ID`,
		listedCards + listedCards:                                 "given twice",
		listedCards + `device "nvidia/gpu/X" { ids = ["GPU-a"] }`: `"GPU-a" is listed twice`,
		"device \"a/b\" {\nids = []\nmemory = -1\n}":              "memory must be",
		"device \"a/b\" {\nids = []\nenv = \"A=\"\n}":             "env must be the name",
		"device \"a/b\" {\nids=[]\nenv=\"A\"\n}\ndevice \"a/b/c\" {\nids=[]\nenv=\"B\"\n}": "the same for every model",
	} {
		_, err := New().Configure(t.Context(), block(body))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "server.hcl:10")
	}
}

func TestEachTaskSeesItsOwnDevicesOnly(t *testing.T) {
	r := leadingRig(t, `
		task_env = { CUDA_VISIBLE_DEVICES = "0,1" }
		device "nvidia/gpu" { ids = ["GPU-a", "GPU-b", "2"] }
		device "amd/gpu" { ids = ["GPU-x", "GPU-y"] }
		device "intel/gpu" { ids = [0] }
		device "habana/hpu" { ids = [7] }
		device "xilinx/fpga" {
			ids = ["f"]
			env = "FPGA_DEVICES"
		}`)
	var tasks []*nomad.Task
	for _, name := range []string{"none", "nvidia", "others", "indexed"} {
		task := r.shell(name, `echo "${CUDA_VISIBLE_DEVICES}"; env | grep -E '_DEVICE|^ZE_' | sort`)
		task.Env = map[string]string{"CUDA_VISIBLE_DEVICES": "0"}
		task.Templates = []*nomad.Template{{DestPath: new("local/env"), EmbeddedTmpl: new("ROCR_VISIBLE_DEVICES=0"), Envvars: new(true)}}
		tasks = append(tasks, task)
	}
	allocation := r.Place(tasks...)
	allocation.Devices = []*allocator.DeviceGrant{
		grant("nvidia", "nvidia/gpu", "GPU-b"), grant("nvidia", "nvidia/gpu", "GPU-a"), grant("indexed", "nvidia/gpu", "2"),
		grant("others", "amd/gpu", "GPU-x", "GPU-y"), grant("others", "intel/gpu", "0"), grant("others", "habana/hpu", "7"), grant("others", "xilinx/fpga", "f"),
	}
	r.Start(allocation)
	r.Await(allocation.Id, succeeded)
	const noOthers = " FPGA_DEVICES= HABANA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES= ZE_AFFINITY_MASK=9999"
	for task, want := range map[string]string{
		"none":    "CUDA_VISIBLE_DEVICES=" + noOthers,
		"nvidia":  "GPU-b,GPU-a CUDA_VISIBLE_DEVICES=GPU-b,GPU-a" + noOthers,
		"indexed": "2 CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=2" + noOthers,
		"others": "CUDA_VISIBLE_DEVICES= FPGA_DEVICES=f HABANA_VISIBLE_DEVICES=7 HIP_VISIBLE_DEVICES=0,1 " +
			"ROCR_VISIBLE_DEVICES=GPU-x,GPU-y ZE_AFFINITY_MASK=0",
	} {
		require.Equal(t, strings.Fields(want), strings.Fields(r.stdout(allocation, task)), task)
	}
}

func TestACoreIsOneOfTheMachinesWhateverTheQueueStates(t *testing.T) {
	r := leadingRig(t, "cpu = 123456")
	node := r.Nodes()[0]
	cores, err := strconv.ParseInt(node.Attributes["attr.cpu.numcores"], 10, 64)
	require.NoError(t, err)
	require.Equal(t, node.Machine.CpuMhz, cores*node.CoreMhz)
	task := r.shell("main", "printf $NOMAD_CPU_LIMIT")
	task.Resources = &nomad.Resources{Cores: new(3), MemoryMB: new(32)}
	require.Equal(t, strconv.FormatInt(3*node.CoreMhz, 10), r.output(task))
}

func TestACardStaysWithATaskThatARestoreForgot(t *testing.T) {
	r := leadingRig(t, listedCards)
	r.Await(r.runOn("GPU-a", r.shell("main", after("go"))).Id, running)
	r.Crash()

	another := func() *rig {
		config := listedCards + "work_dir = " + strconv.Quote(r.Handover.DefaultWorkDir)
		return &rig{Rig: conformance.NewRig(t, conformance.Engine{New: New, Config: config}), t: t, notes: r.notes}
	}
	restored, neighbour := another(), another()
	restored.Handover = r.Handover
	restored.Lead()
	require.Equal(t, "nvidia/gpu 1 [GPU-b]", summary(restored.Nodes()[0].Devices))
	neighbour.Lead()
	refused := neighbour.Await(neighbour.runOn("GPU-a", command("true")).Id, allocator.State_STATE_WITHDRAWN)
	require.Equal(t, "device nvidia/gpu GPU-a is still with another task", refused.Message)

	r.touch("go")
	restored.awaitDevices("nvidia/gpu 2 [GPU-a GPU-b]", "")
	neighbour.Await(neighbour.runOn("GPU-a", command("true")).Id, succeeded)
	restored.Crash()
	neighbour.Crash()
}
