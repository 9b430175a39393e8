package replay_test

import (
	"os"
	"testing"
	"time"

	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// ownWeights are the plugins that this binary plays, by the variable OWN_WEIGHT.
var ownWeights = map[string]weights.Weight{
	// It favours the job "late" from the instant 50 s on, which it only learns by being asked again.
	"clock": weights.PerJob(func(now weights.Instant, job weights.Job) weights.Answer {
		if job.ID == "late" && now.Wall.Unix() >= 50 {
			return weights.Answer{Curve: curve.Flat(1)}
		}
		return weights.Answer{Curve: curve.Flat(0), AskAgain: 20 * time.Second}
	}),
	"tenant": weights.PerTenant(func(_ weights.Instant, tenant weights.Tenant) weights.Answer {
		return weights.Answer{Curve: curve.Flat(map[string]float64{"vip": 1}[tenant.Name])}
	}),
	// It favours whoever lies in the department "rich" and has at least an hour of its budget left.
	"policy": weights.PerTenant(func(_ weights.Instant, tenant weights.Tenant) weights.Answer {
		if tenant.Path[0] == "rich" && tenant.BudgetLeft["cores"] >= 1 {
			return weights.Answer{Curve: curve.Flat(1)}
		}
		return weights.Answer{Curve: curve.Flat(0)}
	}),
	"crash": weights.Flat(func(job weights.Job) float64 {
		if job.ID == "late" {
			os.Exit(3)
		}
		return 0
	}),
}

func TestMain(m *testing.M) {
	pluginhost.ServeBuiltin()
	if weight := ownWeights[os.Getenv("OWN_WEIGHT")]; weight != nil {
		weights.Serve(weight)
		return
	}
	os.Exit(m.Run())
}
