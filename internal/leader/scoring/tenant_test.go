package scoring_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

func TestAWeightIsToldATenantsPolicy(t *testing.T) {
	queues, err := config.ParseQueues("q.hcl", []byte(`queue "q" {
tenant "ml" {
  budget { gpu_hours = 50 }
  tenant "vision" {
    shares       = 2
    max_running  = 3
    max_queued   = 4
    max_priority = 5
    quota { cores = 1.5 }
    guarantee { gpu = 1 }
    budget { gpu_hours = 70 }
  }
}
}`))
	require.NoError(t, err)
	assert.Equal(t, map[string]float64{"gpu": 50}, scoring.DescribeTenant(queues[0], "vision").BudgetLeft, "the department's is less")

	// Plugins from before there were policies may use a Tenant as a key.
	seen, byName := map[weights.Tenant]bool{}, map[string]weights.Policy{}
	client, err := weights.Open(weights.PerTenant(func(_ weights.Instant, tenant weights.Tenant) weights.Answer {
		seen[tenant], byName[tenant.Name] = true, *tenant.Policy
		return weights.Answer{Curve: curve.Flat(1)}
	}), "")
	require.NoError(t, err)
	question := broker.Question{Config: queues[0], Tenants: []string{"vision", "unlisted"}, BudgetsLeft: []map[string]float64{{"gpu": 0}, nil}}
	_, err = client.ScoreTenants(t.Context(), weights.Instant{}, scoring.DescribeTenants(question))
	require.NoError(t, err)
	assert.Len(t, seen, 2)
	assert.Equal(t, map[string]weights.Policy{
		"unlisted": {Path: []string{"unlisted"}, Shares: 1},
		"vision": {
			Path: []string{"ml", "vision"}, Shares: 2, MaxRunning: 3, MaxQueued: 4, MaxPriority: 5,
			Quota: map[string]float64{"cores": 1.5}, Guarantee: map[string]float64{"gpu": 1},
			Budget: map[string]float64{"gpu": 70}, BudgetLeft: map[string]float64{"gpu": 0},
		},
	}, byName)
}
