// Package meta is the built-in weight for service classes: a table from the
// value of a meta key to a factor.
package meta

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// Serve runs this process as the plugin.
func Serve() { weights.Serve(weights.Configurable(configure), weights.IgnoreExpectedRunTime()) }

func configure(config weights.Config) (weights.Weight, error) {
	var settings struct {
		Key     string             `hcl:"key"`
		Factors map[string]float64 `hcl:"factors"`
		Default float64            `hcl:"default,optional"`
	}
	if err := config.Decode(&settings); err != nil {
		return nil, err
	}
	var faults []error
	if settings.Key == "" {
		faults = append(faults, config.Errorf("key", `Name a meta key, such as "class".`))
	}
	answers := map[string]weights.Answer{}
	for _, value := range slices.Sorted(maps.Keys(settings.Factors)) {
		factor := settings.Factors[value]
		if factor < 0 || factor > 1 {
			faults = append(faults, config.Errorf("factors", "%q has %g, but a factor is from 0 to 1.", value, factor))
		}
		if _, taken := answers[fold(value)]; taken {
			faults = append(faults, config.Errorf("factors", "%q is listed twice; letter case does not count.", value))
		}
		answers[fold(value)] = weights.Answer{Curve: curve.Flat(factor), Reason: settings.Key + " is " + value}
	}
	if settings.Default < 0 || settings.Default > 1 {
		faults = append(faults, config.Errorf("default", "A factor is from 0 to 1."))
	}

	unset := weights.Answer{Curve: curve.Flat(settings.Default)}
	unlisted := weights.Answer{Curve: unset.Curve, Reason: "its " + settings.Key + " is not listed"}
	return weights.PerJob(func(_ weights.Instant, job weights.Job) weights.Answer {
		value := fold(job.Meta[settings.Key])
		if answer, listed := answers[value]; listed {
			return answer
		}
		if value == "" {
			return unset
		}
		return unlisted
	}), errors.Join(faults...)
}

func fold(value string) string { return strings.ToLower(strings.TrimSpace(value)) }
