// Package runtime is the built-in weight that favours jobs which are expected
// to be short: 1 - log(expected / shortest) / log(longest / shortest).
package runtime

import (
	"math"
	"time"

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// segments keeps the curve within a thousandth of the logarithm over the default range.
const segments = 40

// Serve runs this process as the plugin.
func Serve() { weights.Serve(weights.Configurable(configure)) }

func configure(config weights.Config) (weights.Weight, error) {
	settings := struct {
		Shortest time.Duration `hcl:"shortest,optional"`
		Longest  time.Duration `hcl:"longest,optional"`
	}{Shortest: 10 * time.Second, Longest: 24 * time.Hour}
	if err := config.Decode(&settings); err != nil {
		return nil, err
	}
	if settings.Shortest < time.Millisecond {
		return nil, config.Errorf("shortest", `It must be at least "1ms".`)
	}
	if settings.Longest <= settings.Shortest {
		return nil, config.Errorf("longest", "It must be more than shortest, which is %v.", settings.Shortest)
	}
	low, high := settings.Shortest.Seconds(), settings.Longest.Seconds()
	falling := make(curve.Curve, segments+1)
	for i := range falling {
		part := float64(i) / segments
		falling[i] = curve.Point{X: low * math.Pow(high/low, part), Y: 1 - part}
	}
	return weights.PerRunTime(func(weights.Instant, weights.Tenant) weights.Answer { return weights.Answer{Curve: falling} }), nil
}
