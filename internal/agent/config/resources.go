package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const (
	maxPools = 64
	// maxPrice keeps the price of a whole pool within a tenant's sums.
	maxPrice = 100_000_000
)

func readPools(q *state.QueueConfig, s *section) {
	s.named("resource", func(name string, s *section) {
		if err := jobspec.CheckPoolName(name); err != nil {
			s.faults.Addf(s.header, "resource: %v", err)
		}
		count := 0
		if number(s, "count", &count, 0, jobspec.MaxPoolSize); s.body.Attributes["count"] == nil {
			s.faults.Addf(s.header, "resource %q does not say how much there is: add a line such as count = 10", name)
		}
		if q.Pools = append(q.Pools, &state.Amount{Name: name, Count: int64(count)}); len(q.Pools) == maxPools+1 {
			s.faults.Addf(s.header, "a queue has at most %d resources", maxPools)
		}
	})
	slices.SortFunc(q.Pools, func(a, b *state.Amount) int { return strings.Compare(a.Name, b.Name) })
}

// readPrices takes any name that is no slip, since only the nodes know what types of device they have.
func readPrices(q *state.QueueConfig, s *section) {
	known := []string{resource.GPU}
	for _, pool := range q.Pools {
		known = append(known, pool.Name)
	}
	s.block("price", func(s *section) {
		if len(s.body.Attributes) > 2*maxPools {
			s.faults.Addf(s.header, "a queue has at most %d prices", 2*maxPools)
			s.acceptRest()
		}
		for _, name := range slices.Sorted(maps.Keys(s.body.Attributes)) {
			price := 0
			switch suggestion := hcltext.Suggest(name, known); {
			case !number(s, name, &price, 0, maxPrice):
			case slices.Contains([]string{"cpu", "memory", resource.Cores}, name):
				s.failf(name, "a MHz and a MB cost 1 each, and the other prices are in that unit: remove this line")
			case suggestion != "" && !slices.Contains(known, name):
				s.failf(name, "the queue has no such resource%s", suggestion)
			default:
				q.Prices = append(q.Prices, &state.Amount{Name: name, Count: int64(price)})
			}
		}
	})
}
