package replay_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/pluginhost"
	"github.com/usher/usher/internal/simulator/replay"
)

// BenchmarkReplay runs the KTH log once and ten times over. live-MB is the most
// that the heap held beyond the log itself and one outcome for each job.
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
			weights, queue := weightsOf(b, workload, pluginhost.Options{}), queueOf(b, formula+`overdue_after = "24h"`)
			var atFirst, most uint64
			started := 0
			sample := func() {
				if started++; started%2000 == 1 {
					var stats runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&stats)
					if most = max(most, stats.HeapAlloc); started == 1 {
						atFirst = stats.HeapAlloc
					}
				}
			}
			_, err := replay.Run(b.Context(), workload, queue, weights, sample)
			require.NoError(b, err)
			for b.Loop() {
				_, err := replay.Run(b.Context(), workload, queue, weights, nil)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(most-atFirst)/1e6, "live-MB")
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
