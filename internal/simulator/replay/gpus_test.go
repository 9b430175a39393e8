package replay_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/state/resource"
)

// A GPU is priced at 2,000 here, whether a weight is asked ahead or the scheduler charges for it.
func TestTheGPUsPrice(t *testing.T) {
	const header = "id,tenant,submit,run,cpus,gpus\n"
	cluster := replay.Cluster{Nodes: 1, CPUMHz: 8000, GPUs: 4}
	sizes := workloadOf(t, cluster, header+"seven,x,0,10,7,0\ngpus,x,0,10,5,1\nsix,x,0,10,6,0\neight,x,0,10,8,0\n")
	usage := workloadOf(t, cluster, header+"a,gpu,0,10,5,1\nb,six,0,10,6,0\nc,eight,0,10,8,0\nd,eight,25,10,8,0\ne,gpu,25,10,8,0\nf,six,25,10,8,0\n")
	shared := map[*replay.Workload]*replay.Weights{sizes: weightsOf(t, sizes, pluginhost.Options{}), usage: weightsOf(t, usage, pluginhost.Options{})}
	for _, c := range []struct {
		workload    *replay.Workload
		queue, want string
	}{
		{sizes, `weight "size" { weight = 10 }`, "seven 10-20, gpus 20-30, six 0-10, eight 30-40"},
		{sizes, "weight \"size\" { weight = 10 }\nprice { gpu = 0 }", "seven 20-30, gpus 0-10, six 10-20, eight 30-40"},
		{usage, "weight \"usage\" { weight = 10 }\nlookahead = \"0s\"", "a 0-10, b 10-20, c 20-30, d 50-60, e 40-50, f 30-40"},
	} {
		result, err := replay.Run(t.Context(), c.workload, queueOf(t, c.queue), shared[c.workload], nil)
		require.NoError(t, err)
		assert.Equal(t, c.want, schedule(c.workload, result), c.queue)
	}
}

func TestEveryJobThatIsKeptRunsAndNoGPUIsHeldTwice(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		cluster := replay.Cluster{Nodes: 1 + random.IntN(4), CPUMHz: 8000, GPUs: 1 + random.Int64N(8)}
		var rows strings.Builder
		for i := range 60 {
			fmt.Fprintf(&rows, "%d,%d,%d,%d,%d,true\n", i*5, 1+random.IntN(50), 1000+random.IntN(12000), random.IntN(14), 1+random.IntN(2)*random.IntN(6))
		}
		workload := workloadOf(t, cluster, "submit,run,cpu_mhz,gpus,count,gang\n"+rows.String())
		queue := config.DefaultQueue()
		queue.Weights = nil
		result, err := replay.Run(t.Context(), workload, queue, weightsOf(t, workload, pluginhost.Options{}), nil)
		require.NoError(t, err)
		for i, outcome := range result.Outcomes {
			require.True(t, outcome.Ran(), "seed %d: %+v", seed, workload.Jobs[i])
			var held int64
			for j, other := range result.Outcomes {
				if other.Start <= outcome.Start && outcome.Start < other.End {
					held += workload.Jobs[j].Size.Amount(resource.GPU)
				}
			}
			require.LessOrEqual(t, held, cluster.Total().Amount(resource.GPU), "seed %d", seed)
		}
	}
}
