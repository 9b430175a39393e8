package local

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/base"
)

func block(body string) base.Config {
	return base.Config{File: "server.hcl", Line: 10, Body: []byte(body)}
}

func TestConfigFaultsComeTogetherWithTheirLines(t *testing.T) {
	_, err := New().Configure(t.Context(), block("cpu = 0\nmemory = 1e15\nwork_dir = \"tasks\"\nusr = \"x\"\ntask_env = { \"A=\" = 1 }"))
	for _, want := range []string{`:10,.*Invalid cpu`, `:11,.*Invalid memory`, `:12,.*absolute path`, `:13,.*Did you mean "user"`, `:14,.*task_env`} {
		require.Regexp(t, "server.hcl"+want, err)
	}
}

func TestNodeIsDetected(t *testing.T) {
	node := leadingRig(t, "").Nodes()[0]
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Greater(t, node.Total.CpuMhz, int64(100*runtime.NumCPU()))
	require.Greater(t, node.Total.MemoryMb, int64(100))
	require.Empty(t, node.Datacenter)
	require.Subset(t, node.Attributes, map[string]string{
		"attr.kernel.name": runtime.GOOS, "attr.cpu.arch": runtime.GOARCH,
		"attr.unique.hostname": host, "node.unique.name": host, "node.unique.id": node.Id,
	})
}

func TestNodeFollowsTheConfig(t *testing.T) {
	for name, meta := range map[string]string{"attribute": `meta = { rack = 7 }`, "block": `meta { rack = 7 }`} {
		t.Run(name, func(t *testing.T) {
			node := leadingRig(t, "cpu = 1000\nmemory = 4096\nclass = \"big\"\ndatacenter = \"lab\"\n"+meta).Nodes()[0]
			require.Equal(t, []int64{1000, 4096}, []int64{node.Available.CpuMhz, node.Available.MemoryMb})
			require.Equal(t, []string{"big", "lab"}, []string{node.Class, node.Datacenter})
			require.Subset(t, node.Attributes, map[string]string{"meta.rack": "7", "node.class": "big", "node.datacenter": "lab"})
		})
	}
}
