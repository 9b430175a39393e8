package tuner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/simulator/metrics"
)

func TestOnlyTenantsWithManyJobsAreProtected(t *testing.T) {
	waits := func(busy, rare float64) metrics.Summary {
		return metrics.Summary{Stats: metrics.Stats{Jobs: 10_000}, Tenants: []metrics.Group{
			{Name: "busy", Stats: metrics.Stats{Jobs: 100, MeanWait: busy}}, {Name: "rare", Stats: metrics.Stats{Jobs: 99, MeanWait: rare}},
		}}
	}
	baseline, twice := waits(700, 700), bounds{tenant: 2}
	assert.True(t, twice.score(waits(1700, 1e6), baseline).WithinBounds)
	harmed := twice.score(waits(2700, 0), baseline)
	assert.False(t, harmed.WithinBounds)
	assert.Equal(t, "busy", harmed.WorstTenant)
	assert.Equal(t, 3.0, harmed.Setback)
	assert.True(t, bounds{}.score(waits(2700, 0), baseline).WithinBounds)
}

func TestRefusingMoreJobsIsOutOfBounds(t *testing.T) {
	refusing := func(jobs int) metrics.Summary {
		return metrics.Summary{Stats: metrics.Stats{Jobs: 100 - jobs}, Refused: jobs}
	}
	b := bounds{refused: refusedShare(refusing(5))}
	assert.True(t, b.score(refusing(5), refusing(0)).WithinBounds)
	assert.False(t, b.score(refusing(6), refusing(0)).WithinBounds)
}
