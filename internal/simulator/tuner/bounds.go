package tuner

import "github.com/usher/usher/internal/simulator/metrics"

// A tenant has many jobs if it has manyJobs, or in a shorter log a twentieth of them and at least someJobs.
const manyJobs, someJobs = 100, 10

// Ratios of small numbers mean little, so these are added to both sides.
const graceSeconds, graceSlowdown = 300, 1

// bounds is what a config must keep within. maxWait is in seconds. refused is a
// share of the jobs: the figures leave those out, so refusing must not be a way to win.
type bounds struct{ maxWait, tenant, refused float64 }

func refusedShare(summary metrics.Summary) float64 {
	return float64(summary.Refused) / float64(max(1, summary.Jobs+summary.Refused))
}

// Score is how a config fared on one part of the log.
type Score struct {
	metrics.Stats
	// WorstTenant is the tenant with many jobs that fared worst against the baseline, if there is any.
	// Setback is how many times its mean wait or mean slowdown grew, whichever grew more.
	WorstTenant  string  `json:"worst_tenant,omitempty"`
	Setback      float64 `json:"worst_tenant_setback,omitempty"`
	WithinBounds bool    `json:"within_bounds"`
	// excess adds up the parts by which the bounds are exceeded.
	excess float64
}

func (b bounds) score(summary, baseline metrics.Summary) Score {
	s := Score{Stats: summary.Stats}
	many := min(manyJobs, max(someJobs, baseline.Jobs/20))
	for i, before := range baseline.Tenants {
		after := summary.Tenants[i]
		setback := max((after.MeanWait+graceSeconds)/(before.MeanWait+graceSeconds), (after.Slowdown+graceSlowdown)/(before.Slowdown+graceSlowdown))
		if before.Jobs >= many && setback > s.Setback {
			s.WorstTenant, s.Setback = before.Name, setback
		}
	}
	s.excess = max(0, s.MaxWait-b.maxWait)/max(1, b.maxWait) + max(0, refusedShare(summary)-b.refused)
	if b.tenant > 0 {
		s.excess += max(0, s.Setback/b.tenant-1)
	}
	s.WithinBounds = s.excess == 0
	return s
}
