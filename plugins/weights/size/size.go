// Package size is the built-in weight that favours small jobs:
// 1 - size / max_size.
package size

import "github.com/usher/usher/plugins/weights"

// Serve runs this process as the plugin.
func Serve() {
	weights.Serve(weights.Configurable(configure), weights.IgnoreMeta(), weights.IgnoreExpectedRunTime())
}

func configure(config weights.Config) (weights.Weight, error) {
	settings := struct {
		MaxSize int64 `hcl:"max_size,optional"`
	}{MaxSize: 64000}
	if err := config.Decode(&settings); err != nil {
		return nil, err
	}
	if settings.MaxSize <= 0 {
		return nil, config.Errorf("max_size", "It must be more than 0. A job's size is its CPU MHz plus its memory MB, plus the price of its GPUs.")
	}
	return weights.Flat(func(job weights.Job) float64 {
		return 1 - float64(job.Size)/float64(settings.MaxSize)
	}), nil
}
