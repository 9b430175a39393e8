// Package timelimit is the built-in weight time_limit, which favours jobs that
// promise to be short: 1 - limit / max_limit, and 0 for a job with no limit.
package timelimit

import (
	"time"

	"github.com/usher/usher/plugins/weights"
)

// Serve runs this process as the plugin.
func Serve() {
	weights.Serve(weights.Configurable(configure), weights.IgnoreMeta(), weights.IgnoreExpectedRunTime())
}

func configure(config weights.Config) (weights.Weight, error) {
	settings := struct {
		MaxLimit time.Duration `hcl:"max_limit,optional"`
	}{MaxLimit: 24 * time.Hour}
	if err := config.Decode(&settings); err != nil {
		return nil, err
	}
	if settings.MaxLimit == 0 {
		return nil, config.Errorf("max_limit", "It must be more than 0.")
	}
	return weights.Flat(func(job weights.Job) float64 {
		if job.TimeLimit == 0 {
			return 0
		}
		return 1 - float64(job.TimeLimit)/float64(settings.MaxLimit)
	}), nil
}
