package usage

import (
	"maps"
	"slices"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/state"
)

// sum is ledger entries added up. It is in floats, since a large cluster's years would overflow the ledger's integers.
type sum struct {
	millicoreMs, memoryMBMs, gpuMs, priceMs, waitedMs float64
	jobs                                              int
	worstWaitMs                                       int64
}

func sumOf(c *state.Consumption) sum {
	return sum{float64(c.MillicoreMs), float64(c.MemoryMbMs), float64(c.GpuMs), c.PriceMs, float64(c.WaitedMs), int(c.Jobs), c.WorstWaitMs}
}

func (s *sum) add(more sum) {
	*s = sum{
		s.millicoreMs + more.millicoreMs, s.memoryMBMs + more.memoryMBMs, s.gpuMs + more.gpuMs, s.priceMs + more.priceMs, s.waitedMs + more.waitedMs,
		s.jobs + more.jobs, max(s.worstWaitMs, more.worstWaitMs),
	}
}

func (s *sum) consumption() api.Consumption {
	return api.Consumption{
		CoreSeconds: s.millicoreMs / (state.Millicores * 1000), GBSeconds: s.memoryMBMs / (1024 * 1000), GPUSeconds: s.gpuMs / 1000,
		Jobs: s.jobs, MeanWait: state.Duration(int64(s.waitedMs) / int64(max(1, s.jobs))), WorstWait: state.Duration(s.worstWaitMs),
	}
}

// sums has one for each name.
type sums map[string]*sum

func (all sums) of(name string) *sum {
	if all[name] == nil {
		all[name] = new(sum)
	}
	return all[name]
}

// rows is never nil.
func (all sums) rows() []api.UsageRow {
	names := slices.Sorted(maps.Keys(all))
	var whole float64
	for _, name := range names {
		whole += all[name].priceMs
	}
	rows := make([]api.UsageRow, len(names))
	for i, name := range names {
		rows[i] = api.UsageRow{Name: name, Consumption: all[name].consumption(), Share: shares.Part(all[name].priceMs, whole)}
	}
	return rows
}
