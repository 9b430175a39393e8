// Package age is the built-in weight that favours jobs that have waited:
// waited / max_age.
package age

import (
	"time"

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// Serve runs this process as the plugin.
func Serve() {
	weights.Serve(weights.Configurable(configure), weights.IgnoreMeta(), weights.IgnoreExpectedRunTime())
}

func configure(config weights.Config) (weights.Weight, error) {
	settings := struct {
		MaxAge time.Duration `hcl:"max_age,optional"`
	}{MaxAge: 24 * time.Hour}
	if err := config.Decode(&settings); err != nil {
		return nil, err
	}
	if settings.MaxAge < time.Millisecond {
		return nil, config.Errorf("max_age", `It must be at least "1ms".`)
	}
	return weights.PerJob(func(_ weights.Instant, job weights.Job) weights.Answer {
		// Starting in the past gives the same line whenever the job is asked about.
		return weights.Answer{Curve: curve.Curve{
			{X: -job.Waited.Seconds(), Y: 0},
			{X: (settings.MaxAge - job.Waited).Seconds(), Y: 1},
		}}
	}), nil
}
