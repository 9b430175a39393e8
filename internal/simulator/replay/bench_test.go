package replay_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/state"
)

// BenchmarkReplay runs the KTH log once and ten times over. start-MB is the heap
// at the first start, which is the log and an outcome for each job, and growth-MB
// the most that the replay adds to it.
func BenchmarkReplay(b *testing.B) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("x%d", times), func(b *testing.B) {
			workload := kth(b)
			once := workload.Jobs
			span := once[len(once)-1].Submit - once[0].Submit
			for round := int64(1); round < int64(times); round++ {
				for _, job := range once {
					job.Submit += round * span
					workload.Jobs = append(workload.Jobs, job)
				}
			}
			weights, queue := weightsOf(b, workload, pluginhost.Options{}), config.DefaultQueue()
			for b.Loop() {
				_, err := replay.Run(b.Context(), workload, queue, weights, nil)
				require.NoError(b, err)
			}
			var held []float64
			started := 0
			_, err := replay.Run(b.Context(), workload, queue, weights, func() {
				if started++; started%4000 == 1 {
					held = append(held, liveMB())
				}
			})
			require.NoError(b, err)
			b.ReportMetric(held[0], "start-MB")
			b.ReportMetric(slices.Max(held)-held[0], "growth-MB")
		})
	}
}

// BenchmarkBacklog replays a flood that all waits at once, from 200 tenants and in 700 shapes.
func BenchmarkBacklog(b *testing.B) {
	for _, jobs := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 0))
			var rows strings.Builder
			for i := range jobs {
				fmt.Fprintf(&rows, "%d,%d,%d,%d,%d,%d\n", i, random.IntN(200), i/10, 10+random.IntN(3000), 600*(5+random.IntN(100)), 1<<random.IntN(7))
			}
			workload := workloadOf(b, replay.Processors(256), columns+rows.String())
			weights, queue := weightsOf(b, workload, pluginhost.Options{}), queueOf(b, formula)
			for b.Loop() {
				_, err := replay.Run(b.Context(), workload, queue, weights, nil)
				require.NoError(b, err)
			}
		})
	}
}

// BenchmarkOverload replays a log that brings 122% of what the cluster can do, so that the queue never stops growing.
func BenchmarkOverload(b *testing.B) {
	const processors, meanWork = 256, 127.0 / 7 * 1510
	for _, jobs := range []int{8000, 80_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 0))
			var rows strings.Builder
			for i := range jobs {
				run := 10 + random.IntN(3000)
				fmt.Fprintf(&rows, "%d,%d,%.0f,%d,%d,%d\n", i, random.IntN(200), float64(i)*meanWork/processors/1.22, run, run+random.IntN(4*run), 1<<random.IntN(7))
			}
			workload := workloadOf(b, replay.Processors(processors), columns+rows.String())
			weights := weightsOf(b, workload, pluginhost.Options{})
			for name, queue := range map[string]*state.QueueConfig{"baseline": replay.Baseline(), "formula": queueOf(b, formula+`overdue_after = "24h"`)} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						_, err := replay.Run(b.Context(), workload, queue, weights, nil)
						require.NoError(b, err)
					}
				})
			}
		})
	}
}

func liveMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools are emptied only by the second.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}
