package local

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

func summary(devices []*allocator.Device) string {
	var lines []string
	for _, d := range devices {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(d.Name, " ", d.Count, " ", d.Ids, " ", d.Attributes["memory"])))
	}
	return strings.Join(lines, "; ")
}

func TestReadCards(t *testing.T) {
	for name, test := range map[string]struct{ text, want, fault string }{
		"none":           {"\n", "", ""},
		"CRLF":           {"0, GPU-a, T4, 15360\r\n1, GPU-b, T4, 15360\r\n\r\n", "nvidia/gpu/T4 2 [GPU-a GPU-b] 15360 MiB", ""},
		"comma in name":  {"0, GPU-a, Quadro K1, Rev. 2, 4096", "nvidia/gpu/Quadro K1, Rev. 2 1 [GPU-a] 4096 MiB", ""},
		"unknown fields": {"0, GPU-a, GB10, [N/A]\n[N/A], GPU-b, [Not Supported], [Not Supported]", "nvidia/gpu 1 [GPU-b]; nvidia/gpu/GB10 1 [GPU-a]", ""},
		"two models":     {"0, GPU-a, T4, 10\n1, GPU-b, A100, 80\n2, GPU-c, T4, 10", "nvidia/gpu/A100 1 [GPU-b] 80 MiB; nvidia/gpu/T4 2 [GPU-a GPU-c] 10 MiB", ""},
		"ECC on one":     {"0, GPU-a, A10, 24564\n1, GPU-b, A10, 23028", "nvidia/gpu/A10 2 [GPU-a GPU-b] 23028 MiB", ""},
		"three sizes": {
			"0, GPU-a, R, 8192\n1, GPU-b, R, 12288\n2, GPU-c, R, [N/A]",
			"nvidia/gpu/R 1 [GPU-b] 12288 MiB; nvidia/gpu/R (8192 MiB) 1 [GPU-a] 8192 MiB; nvidia/gpu/R (unknown memory) 1 [GPU-c]", "",
		},
		"listed twice": {"0, GPU-a, T4, 10\n0, GPU-a, T4, 10", "nvidia/gpu/T4 1 [GPU-a] 10 MiB", ""},
		"no UUID":      {"0, [N/A], T4, 10\n1, GPU-b, T4, 10", "nvidia/gpu/T4 1 [GPU-b] 10 MiB", "gave no UUID for card 0"},
		"prose":        {"Oh, no, it, broke\n1, GPU-b, T\xff, -1", "nvidia/gpu/T? 1 [GPU-b]", `printed "Oh, no, it, broke"`},
	} {
		devices, fault := readCards(test.text)
		require.Equal(t, test.want, summary(devices), name)
		if test.fault == "" {
			require.NoError(t, fault, name)
		} else {
			require.EqualError(t, fault, test.fault, name)
		}
	}
}

// standIn returns a rig whose nvidia-smi is a shell script, and the way to rewrite that.
func standIn(t *testing.T, config string, patience time.Duration) (*rig, func(script string)) {
	t.Parallel()
	notes := t.TempDir()
	program := filepath.Join(notes, "nvidia-smi")
	// Through a link, since a file that is open for writing in any fork cannot be run.
	dispatcher, err := filepath.Abs("testdata/nvidia-smi")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(dispatcher, program))
	quick := discovery{patience: patience, headStart: 3 * time.Second, retry: 20 * time.Millisecond, interval: 100 * time.Millisecond, find: func() string {
		if absent(program + ".sh") {
			return ""
		}
		return program
	}}
	engine := conformance.Engine{New: func() allocator.Allocator { return &local{discovery: quick} }, Config: config}
	return &rig{Rig: conformance.NewRig(t, engine), t: t, notes: notes}, func(script string) {
		require.NoError(t, os.WriteFile(program+".new", []byte(script), 0o600))
		require.NoError(t, os.Rename(program+".new", program+".sh"))
	}
}

func (r *rig) awaitDevices(want, fault string) {
	r.t.Helper()
	eventually(r.t, want+fault, func() bool {
		node := r.Nodes()[0]
		return summary(node.Devices) == want && node.Attributes[faultAttribute] == fault
	})
}

const (
	twoCards  = `printf '0, GPU-a, T4, 10\n1, GPU-b, T4, 10\n'`
	bothCards = "nvidia/gpu/T4 2 [GPU-a GPU-b] 10 MiB"
)

func TestDiscoveryFollowsTheDriver(t *testing.T) {
	r, install := standIn(t, "", time.Minute)
	require.Empty(t, r.Lead())
	r.awaitDevices("", "")
	install(`echo "no driver" >&2; exit 9`)
	r.awaitDevices("", `nvidia-smi failed (exit status 9) and printed "no driver"`)
	require.Equal(t, "ok", r.output(r.shell("main", "printf ok")))
	install(`[ "$*" = "--query-gpu=index,uuid,name,memory.total --format=csv,noheader,nounits" ] && ` + twoCards)
	r.awaitDevices(bothCards, "")
	install(`printf 'GPU is lost\n1, GPU-b, T4, 10\n'; exit 15`)
	r.awaitDevices("nvidia/gpu/T4 1 [GPU-b] 10 MiB", `nvidia-smi failed (exit status 15) and printed "GPU is lost"`)
}

func TestTheFirstCapacityWaitsForASlowDiscovery(t *testing.T) {
	r, install := standIn(t, "", time.Minute)
	install("sleep 0.4; " + twoCards)
	r.Lead()
	require.Equal(t, bothCards, summary(r.Nodes()[0].Devices))
}

func TestWorkGoesOnWhileDiscoveryHangs(t *testing.T) {
	r, install := standIn(t, "", time.Hour)
	install(`echo $$ > "$0.pid"; exec sleep 600`)
	require.Empty(t, r.Lead())
	require.Equal(t, "ok", r.output(r.shell("main", "printf ok")))
	hung := r.pid("nvidia-smi.pid")
	r.Crash()
	awaitGone(t, hung)
}

func TestAHangIsReportedAndTriedAgain(t *testing.T) {
	r, install := standIn(t, "", time.Second)
	install(`sleep 600 & echo $! > "$0.pid"; wait`)
	r.Lead()
	child := r.pid("nvidia-smi.pid")
	r.awaitDevices("", "nvidia-smi did not answer within 1s")
	awaitGone(t, child)
	install(twoCards)
	r.awaitDevices(bothCards, "")
}

func TestListedDevices(t *testing.T) {
	for config, want := range map[string]string{
		`device "nvidia/gpu" { ids = [] }`:                                "",
		"device \"nvidia/gpu/X\" {\nids = [\"GPU-b\"]\nmemory = 16384\n}": "nvidia/gpu/X 1 [GPU-b] 16384 MiB",
		`device "xilinx/fpga" { ids = [0, 1] }`:                           bothCards + "; xilinx/fpga 2 [0 1]",
	} {
		t.Run("", func(t *testing.T) {
			r, install := standIn(t, config, time.Minute)
			install(`echo > "$0.ran"; ` + twoCards)
			r.Lead()
			r.output(command("true"))
			r.awaitDevices(want, "")
			found := slices.ContainsFunc(r.Nodes()[0].Devices, func(d *allocator.Device) bool { return d.Name == "nvidia/gpu/T4" })
			require.Equal(t, !found, absent(filepath.Join(r.notes, "nvidia-smi.ran")))
		})
	}
}
