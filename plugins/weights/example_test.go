package weights_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// This is the whole of a plugin's main function.
func ExampleServe() {
	weights.Serve(weights.Flat(func(job weights.Job) float64 {
		if job.Meta["urgent"] == "true" {
			return 1
		}
		return 0
	}))
}

// A job gains nothing in its first hour of waiting, and everything in its second.
func ExamplePerJob() {
	patience := weights.PerJob(func(_ weights.Instant, job weights.Job) weights.Answer {
		return weights.Answer{
			Curve: curve.Curve{
				{X: (time.Hour - job.Waited).Seconds(), Y: 0},
				{X: (2*time.Hour - job.Waited).Seconds(), Y: 1},
			},
			Reason: "rises in the second hour",
		}
	})

	client, err := weights.Open(patience, "")
	if err != nil {
		log.Fatal(err)
	}
	answers, err := client.ScoreJobs(context.Background(), weights.Instant{}, []weights.Job{{Waited: time.Hour}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answers[0].Curve.At(0), answers[0].Curve.At(1800), answers[0].Reason)
	// Output: 0 0.5 rises in the second hour
}

// A tenant is favoured until it has a quarter of all usage. usher asks again each hour.
func ExamplePerTenant() {
	allowance := weights.PerTenant(func(weights.Instant, weights.Tenant) weights.Answer {
		return weights.Answer{Curve: curve.Curve{{X: 0.25, Y: 1}, {X: 0.25, Y: 0}}, AskAgain: time.Hour}
	})

	client, err := weights.Open(allowance, "")
	if err != nil {
		log.Fatal(err)
	}
	answers, err := client.ScoreTenants(context.Background(), weights.Instant{}, []weights.Tenant{{Name: "research"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answers[0].Curve.At(0.2), answers[0].Curve.At(0.3), answers[0].AskAgain)
	// Output: 1 0 1h0m0s
}

// Faults in the settings point at the user's file and line.
func ExampleConfigurable() {
	wide := weights.Configurable(func(config weights.Config) (weights.Weight, error) {
		settings := struct {
			MaxCount int `hcl:"max_count,optional"`
		}{MaxCount: 100}
		if err := config.Decode(&settings); err != nil {
			return nil, err
		}
		if settings.MaxCount < 1 {
			return nil, config.Errorf("max_count", "It must be at least 1.")
		}
		return weights.Flat(func(job weights.Job) float64 {
			return float64(job.Count) / float64(settings.MaxCount)
		}), nil
	})

	_, err := weights.Open(wide, "max_count = 0")
	fmt.Println(err)
	// Output: config:1,13-14: Invalid max_count; It must be at least 1.
}
