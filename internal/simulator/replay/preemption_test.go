package replay_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state"
)

func guarantee(tenant string, cores int) string {
	return fmt.Sprintf("tenant %q {\nguarantee { cores = %d }\n}\n", tenant, cores)
}

func TestPreemption(t *testing.T) {
	four, reclaims := replay.Processors(4), "preemption {}\n"+guarantee("y", 2)
	for name, c := range map[string]struct {
		cluster          replay.Cluster
		queue, log, want string
		evictions        int
		lostCoreSeconds  float64
	}{
		// Nothing else happens at 600 s, so the scheduler's own timer must bring the eviction.
		"a victim has its min_runtime and its grace, and then starts over": {
			cluster: four, queue: reclaims, log: columns + "a,x,0,5000,,4\nb,y,10,100,,2\n",
			want: "a 730-5730, b 630-730", evictions: 1, lostCoreSeconds: 4 * 630,
		},
		"a guarantee alone evicts nobody": {
			cluster: four, queue: guarantee("y", 2), log: columns + "a,x,0,5000,,4\nb,y,10,100,,2\n", want: "a 0-5000, b 5000-5100",
		},
		"the younger goes, as often as it takes": {
			cluster: four, queue: reclaims, log: columns + "old,x,0,9000,,2\nyoung,x,100,5000,,2\nb,y,1000,70,,2\nc,y,2000,70,,2\n",
			want: "old 0-9000, young 2100-7100, b 1030-1100, c 2030-2100", evictions: 2, lostCoreSeconds: 2*930 + 2*930,
		},
		"nobody goes for room that a time limit frees within the grace": {
			cluster: four, queue: reclaims, log: columns + "a,x,0,1000,1000,4\nb,y,980,10,,2\n", want: "a 0-1000, b 1000-1010",
		},
		"a victim that would have ended in its grace is lost all the same": {
			cluster: four, queue: reclaims, log: columns + "a,x,0,1000,,4\nb,y,980,10,,2\n",
			want: "a 1020-2020, b 1010-1020", evictions: 1, lostCoreSeconds: 4 * 1010,
		},
		"a nominee starts as soon as there is room": {
			cluster: four, queue: reclaims, log: columns + "old,x,0,1010,,2\nyoung,x,100,5000,,2\nb,y,1000,70,,2\n",
			want: "old 0-1010, young 1030-6030, b 1010-1080", evictions: 1, lostCoreSeconds: 2 * 930,
		},
		"a gang goes whole, and is nominated whole": {
			cluster: replay.Cluster{Nodes: 2, CPUMHz: 2000}, queue: "preemption {}\n" + guarantee("y", 4), log: columns + "a,x,0,5000,,4\nb,y,1000,70,,4\n",
			want: "a 1100-6100, b 1030-1100", evictions: 1, lostCoreSeconds: 4 * 1030,
		},
		"of a count, only one task runs again": {
			cluster: four, queue: reclaims, log: "id,tenant,submit,run,cpu_mhz,count\na,x,0,5000,4000,4\nb,y,1000,70,1000,1\n",
			want: "a 0-6100, b 1030-1100", evictions: 1, lostCoreSeconds: 1030,
		},
		"by priority, with no grace": {
			cluster: four, queue: "preemption {\nmin_runtime = \"0s\"\ngrace = \"0s\"\npriority_gap = 20\n}",
			log:  "id,submit,run,cpus,priority\nlow,0,100,4,50\nnear,5,10,4,69\nhigh,20,10,4,70\n",
			want: "low 40-140, near 30-40, high 20-30", evictions: 1, lostCoreSeconds: 4 * 20,
		},
		"more victims than a plan holds do not end the instant": {
			cluster: replay.Processors(301), queue: "preemption {}\n" + guarantee("y", 301),
			log:  "id,tenant,submit,run,cpu_mhz,count\na,x,0,5000,301000,301\nb,y,1000,70,300000,1\nc,y,1000,70,1000,1\n",
			want: "a 1100-6100, b 1030-1100, c 1030-1100", evictions: 301, lostCoreSeconds: 301 * 1030,
		},
		// No eviction can make room for the wide job, and the scheduler must not keep waking to look again.
		"a long wait for min_runtime among many tasks is one step": {
			cluster: replay.Processors(200), queue: "preemption { min_runtime = \"1000h\" }\n" + guarantee("y", 1) + guarantee("z", 400) + guarantee("w", 1),
			log:       "id,tenant,submit,run,cpu_mhz,count\na,x,0,9000000,199000,199\nsafe,w,0,9000000,1000,1\nb,y,10,70,1000,1\nwide,z,10,70,200000,1\n",
			want:      "a 0-18000070, safe 0-9000000, b 3600030-3600100, wide 9000000-9000070",
			evictions: 1, lostCoreSeconds: 3600030,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			workload := workloadOf(t, c.cluster, c.log)
			result, err := replay.Run(ctx, workload, queueOf(t, c.queue), weightsOf(t, workload, pluginhost.Options{}), nil)
			require.NoError(t, err)
			assert.Equal(t, c.want, schedule(workload, result))
			summary := metrics.Summarize(workload, result.Outcomes, 0)
			assert.Equal(t, c.evictions, summary.Evictions)
			assert.Equal(t, c.lostCoreSeconds, summary.LostCoreSeconds)
			assert.Empty(t, result.Warnings)
		})
	}
}

// The ten users of the most processor time are each guaranteed a tenth of KTH's machine.
const largeUsers, guaranteedCores = 10, 10

// guaranteeing returns the default queue with those guarantees, and who has them.
func guaranteeing(t testing.TB, workload *replay.Workload, preemption string) (*state.QueueConfig, []int32) {
	used := map[int32]int64{}
	for _, job := range workload.Jobs {
		used[job.Tenant] += job.Size.CPU * job.Run
	}
	large := slices.SortedFunc(maps.Keys(used), func(a, b int32) int { return cmp.Compare(used[b], used[a]) })[:largeUsers]
	var blocks strings.Builder
	for _, tenant := range large {
		blocks.WriteString(guarantee(workload.Tenants[tenant], guaranteedCores))
	}
	queue, stated := config.DefaultQueue(), queueOf(t, blocks.String()+preemption)
	queue.Tenants, queue.Preemption = stated.Tenants, stated.Preemption
	return queue, large
}

// withinGuarantee measures the jobs that, with all of their user's that had not ended when they came, fit the guarantee.
func withinGuarantee(workload *replay.Workload, outcomes []replay.Outcome, large []int32) metrics.Stats {
	part, unfinished := workload.First(0), map[int32][]int{}
	part.Jobs = nil
	var theirs []replay.Outcome
	for i, job := range workload.Jobs {
		if !slices.Contains(large, job.Tenant) {
			continue
		}
		unfinished[job.Tenant] = append(slices.DeleteFunc(unfinished[job.Tenant], func(j int) bool { return outcomes[j].End <= job.Submit }), i)
		var demand int64
		for _, j := range unfinished[job.Tenant] {
			demand += workload.Jobs[j].Size.CPU
		}
		if demand <= guaranteedCores*trace.ProcessorMHz {
			part.Jobs, theirs = append(part.Jobs, job), append(theirs, outcomes[i])
		}
	}
	return metrics.Summarize(part, theirs, 0).Stats
}

func TestTheLedgerChargesForWhatARealLogLoses(t *testing.T) {
	workload := kth(t).First(8000)
	queue, _ := guaranteeing(t, workload, "preemption {}")
	result, err := replay.Run(t.Context(), workload, queue, weightsOf(t, workload, pluginhost.Options{}), nil)
	require.NoError(t, err)
	held, evictions := map[string]float64{}, int32(0)
	for i, outcome := range result.Outcomes {
		job := &workload.Jobs[i]
		require.True(t, outcome.Ran(), job.ID)
		require.GreaterOrEqual(t, outcome.Lost, int64(outcome.Evictions)*queue.Preemption.MinRuntimeMs, job.ID)
		held[workload.Owners[job.Owner]] += float64(job.Size.CPU/trace.ProcessorMHz*outcome.Run)/1000 + metrics.LostCoreSeconds(job, outcome)
		evictions += outcome.Evictions
	}
	require.Positive(t, evictions)
	for user, row := range report(t, result, api.UsageOptions{By: "user"}) {
		assert.InDelta(t, held[user], row.CoreSeconds, 1, user)
	}
}

// BenchmarkPreemption gives the manual's figures for what guarantees gain and cost on the KTH log.
func BenchmarkPreemption(b *testing.B) {
	workload := kth(b)
	for _, c := range [][2]string{{"off", ""}, {"10m", "preemption {}"}, {"1h", `preemption { min_runtime = "1h" }`}} {
		b.Run(c[0], func(b *testing.B) {
			queue, large := guaranteeing(b, workload, c[1])
			weights := weightsOf(b, workload, pluginhost.Options{})
			var outcomes []replay.Outcome
			for b.Loop() {
				result, err := replay.Run(b.Context(), workload, queue, weights, nil)
				require.NoError(b, err)
				outcomes = result.Outcomes
			}
			all, within := metrics.Summarize(workload, outcomes, 0), withinGuarantee(workload, outcomes, large)
			for unit, value := range map[string]float64{
				"within-jobs": float64(within.Jobs), "within-mean-s": within.MeanWait, "within-p95-s": within.P95Wait, "within-max-s": within.MaxWait,
				"all-mean-s": all.MeanWait, "all-max-s": all.MaxWait, "all-slowdown": all.Slowdown,
				"evictions": float64(all.Evictions), "lost-core-h": all.LostCoreSeconds / 3600, "lost-%": 100 * all.LostShare,
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}
