// Package usage is the built-in weight that favours tenants who have used
// little: 1 - the tenant's share of all usage.
package usage

import (
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// Serve runs this process as the plugin.
func Serve() { weights.Serve(weights.PerTenant(score)) }

func score(weights.Instant, weights.Tenant) weights.Answer {
	return weights.Answer{Curve: curve.Curve{{X: 0, Y: 1}, {X: 1, Y: 0}}}
}
