package replay_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
)

const columns = "id,tenant,submit,run,limit,cpus\n"

func workloadOf(t testing.TB, cluster replay.Cluster, csv string) *replay.Workload {
	log, err := trace.Read(strings.NewReader(csv), trace.Options{GPUs: cluster.GPUs > 0})
	require.NoError(t, err)
	workload, err := replay.Fit(log, cluster)
	require.NoError(t, err)
	return workload
}

// schedule lists each job that ran, with its start and end in seconds.
func schedule(workload *replay.Workload, result *replay.Result) string {
	var jobs []string
	for i, outcome := range result.Outcomes {
		if outcome.Ran() {
			jobs = append(jobs, fmt.Sprintf("%s %d-%d", workload.Jobs[i].ID, outcome.Start/1000, outcome.End/1000))
		}
	}
	return strings.Join(jobs, ", ")
}

func TestSchedules(t *testing.T) {
	four, twoNodes := replay.Processors(4), replay.Cluster{Nodes: 2, CPUMHz: 2000, MemoryMB: 1024}
	const withGPUs = "id,submit,run,limit,cpus,gpus\n"
	gpuNodes := replay.Cluster{Nodes: 2, CPUMHz: 4000, GPUs: 4}
	for name, c := range map[string]struct {
		cluster                   replay.Cluster
		queue, log, want, warning string
	}{
		"with nothing learned, backfill goes by limits": {
			cluster: four, queue: "learn_run_times = false", log: columns + "a,x,0,100,100,3\nwide,x,1,10,10,4\nlong,x,2,5,200,1\nshort,x,3,5,50,1\n",
			want: "a 0-100, wide 100-110, long 110-115, short 3-8",
		},
		"and else by the owner's last runs": {
			cluster: four, log: columns + "a,x,0,100,100,3\nwide,x,1,10,10,4\nlong,x,2,5,200,1\nshort,x,3,5,50,1\n",
			want: "a 0-100, wide 100-110, long 8-13, short 3-8",
		},
		"an instant's events all come before its decisions": {
			cluster: four, queue: `weight "size" { weight = 10 }`, log: columns + "a,x,0,10,10,4\nb,x,1,10,10,4\nc,x,10,10,10,1\n",
			want: "a 0-10, b 20-30, c 10-20",
		},
		"a job ends at its limit": {cluster: four, log: columns + "a,x,0,99,10,4\nb,x,0,1,1,4\n", want: "a 0-10, b 10-11"},
		"usage lets the idle tenant go first": {
			cluster: four, queue: `weight "usage" { weight = 10 }`, log: columns + "a,x,0,10,,4\nb,x,1,10,,4\nc,y,2,10,,4\n",
			want: "a 0-10, b 20-30, c 10-20",
		},
		"a meta column reaches its weight": {
			cluster: four, queue: "weight \"meta\" {\nweight = 1\nkey = \"class\"\nfactors = { gold = 1 }\n}",
			log: "id,submit,run,cpus,meta.class\na,0,10,4,\nb,0,10,4,gold\n", want: "a 10-20, b 0-10",
		},
		"so does the tenant's key": {
			cluster: four, queue: "tenant_by = \"meta.team\"\nweight \"meta\" {\nweight = 1\nkey = \"team\"\nfactors = { y = 1 }\n}",
			log: columns + "a,x,0,10,,4\nb,y,0,10,,4\n", want: "a 10-20, b 0-10",
		},
		"a job wider than a node is a gang": {
			cluster: twoNodes, log: columns + "a,x,0,10,10,2\ngang,x,1,10,10,4\nhuge,x,2,10,10,5\n", want: "a 0-10, gang 10-20",
		},
		"memory holds a job back": {
			cluster: twoNodes, log: "id,submit,run,cpus,mem\na,0,10,1,1G\nb,0,10,1,1G\nc,0,10,1,1G\n", want: "a 0-10, b 0-10, c 10-20",
		},
		"GPUs hold back only the jobs that need them": {
			cluster: gpuNodes, log: withGPUs + "a,0,10,10,1,3\nb,0,10,10,1,3\nc,0,10,10,1,2\nplain,1,99,99,1,0\n", want: "a 0-10, b 0-10, c 10-20, plain 1-100",
		},
		"a gang holds no more GPUs than its job has": {
			cluster: gpuNodes, log: withGPUs + "gang,0,10,10,2,7\nlast,0,10,10,1,1\nlate,0,10,10,1,1\nhuge,0,10,10,1,9\n", want: "gang 0-10, last 0-10, late 10-20",
		},
		"even with fewer GPUs than members": {
			cluster: gpuNodes, log: withGPUs + "gang,0,10,10,6,1\nfour,0,10,10,1,4\nthree,0,10,10,1,3\n", want: "gang 0-10, four 0-10, three 0-10",
		},
		"a gang fits by the GPUs that it has": {
			cluster: replay.Cluster{Nodes: 1, CPUMHz: 4000, GPUs: 1}, log: "id,submit,run,cpu_mhz,count,gang,gpus\na,0,10,3000,3,true,1\nb,0,10,3000,3,true,2\n", want: "a 0-10",
		},
		"a count runs in waves": {cluster: four, log: "id,submit,run,cpu_mhz,count\na,0,10,10000,10\n", want: "a 0-30"},
		"a refusal is told": {
			cluster: four, queue: `max_time_limit = "1m"`, log: columns + "a,x,0,10,61,1\nb,x,0,10,60,1\n",
			want: "b 0-10", warning: "the queue refused 1 job",
		},
		"so is a default limit that bites": {
			cluster: four, queue: `default_time_limit = "5s"`, log: columns + "a,x,0,10,,1\n", want: "a 0-5", warning: "cut short 1 job",
		},
		"and a job that a weight cannot score": {
			cluster: four, queue: `weight "deadline" { weight = 1 }`, log: "id,submit,run,cpus,deadline\na,0,10,1,soon\n",
			want: "a 0-10", warning: "a weight gave no factor for 1 job",
		},
	} {
		t.Run(name, func(t *testing.T) {
			workload := workloadOf(t, c.cluster, c.log)
			result, err := replay.Run(t.Context(), workload, queueOf(t, c.queue), weightsOf(t, workload, pluginhost.Options{}), nil)
			require.NoError(t, err)
			assert.Equal(t, c.want, schedule(workload, result))
			assert.Equal(t, c.warning != "", len(result.Warnings) > 0)
			assert.Contains(t, strings.Join(result.Warnings, "\n"), c.warning)
		})
	}
}

func TestTheBaselineIgnoresPriorities(t *testing.T) {
	workload := workloadOf(t, replay.Processors(1), "id,submit,run,cpus,priority\na,0,10,1,1\nb,0,10,1,100\n")
	result, err := replay.Run(t.Context(), workload, replay.Baseline(), weightsOf(t, workload, pluginhost.Options{}), nil)
	require.NoError(t, err)
	assert.Equal(t, "a 0-10, b 10-20", schedule(workload, result))
}

// ownPlugin installs this binary under a built-in's name, which must then not be asked ahead.
func ownPlugin(t *testing.T, kind string) pluginhost.Options {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(dir, "usher-weight-size")))
	return pluginhost.Options{Dir: dir, Plugins: map[string]pluginhost.Settings{"size": {Env: map[string]string{"OWN_WEIGHT": kind}}}}
}

func TestAUsersOwnPlugin(t *testing.T) {
	workload := workloadOf(t, replay.Processors(1), columns+"a,x,0,100,,1\nb,x,1,10,,1\nlate,vip,1,10,,1\n")
	queue := queueOf(t, `weight "size" { weight = 10 }`)
	for _, kind := range []string{"clock", "tenant"} {
		weights := weightsOf(t, workload, ownPlugin(t, kind))
		weights.Keep = true
		for range 2 {
			result, err := replay.Run(t.Context(), workload, queue, weights, nil)
			require.NoError(t, err)
			assert.Equal(t, "a 0-100, b 110-120, late 100-110", schedule(workload, result), kind)
		}
	}
	_, err := replay.Run(t.Context(), workload, queue, weightsOf(t, workload, ownPlugin(t, "crash")), nil)
	assert.ErrorContains(t, err, `weight "size": `)
}

func TestACancelledReplayEnds(t *testing.T) {
	workload := workloadOf(t, replay.Processors(1), columns+"a,x,0,100,,1\n")
	ctx, cancel := context.WithCancel(t.Context())
	_, err := replay.Run(ctx, workload, replay.Baseline(), weightsOf(t, workload, pluginhost.Options{}), cancel)
	assert.ErrorIs(t, err, context.Canceled)
}
