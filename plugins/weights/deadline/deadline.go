// Package deadline is the built-in weight that ramps up towards the time in a
// meta key.
package deadline

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Servers must agree on a zone, whatever each has installed.

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// Serve runs this process as the plugin.
func Serve() { weights.Serve(weights.Configurable(configure), weights.IgnoreExpectedRunTime()) }

type deadline struct {
	Key      string        `hcl:"key,optional"`
	Ramp     time.Duration `hcl:"ramp,optional"`
	TimeZone string        `hcl:"time_zone,optional"`

	zone *time.Location
}

func configure(config weights.Config) (weights.Weight, error) {
	d := deadline{Key: "deadline", Ramp: 24 * time.Hour, TimeZone: "UTC"}
	err := config.Decode(&d)
	if err != nil {
		return nil, err
	}
	if d.Key == "" {
		return nil, config.Errorf("key", `Name a meta key, such as "deadline".`)
	}
	if d.zone, err = time.LoadLocation(d.TimeZone); err != nil || d.zone == time.Local {
		return nil, config.Errorf("time_zone", `Name a zone such as "UTC" or "Europe/Paris".`)
	}
	return weights.PerJob(d.score), nil
}

// score reaches 1 at the last moment when the job can start and still end in time.
func (d deadline) score(now weights.Instant, job weights.Job) weights.Answer {
	text := strings.TrimSpace(job.Meta[d.Key])
	if text == "" {
		return weights.Answer{Curve: curve.Flat(0)}
	}
	due, ok := parse(text, d.zone)
	if !ok {
		return weights.Answer{Err: fmt.Errorf("meta %s = %.40q is not a time; write it like 2030-01-31T17:00:00Z", d.Key, text)}
	}
	lastStart := due.Add(-job.TimeLimit)
	return weights.Answer{
		Curve: curve.Curve{
			{X: lastStart.Add(-d.Ramp).Sub(now.Wall).Seconds(), Y: 0},
			{X: lastStart.Sub(now.Wall).Seconds(), Y: 1},
		},
		Reason: "due " + due.Format(time.RFC3339),
	}
}

// parse reads the spellings that cannot be misread: year first, or Unix seconds.
func parse(text string, zone *time.Location) (time.Time, bool) {
	if seconds, err := strconv.ParseUint(text, 10, 63); err == nil {
		// Other lengths are more likely to be 20300131, or milliseconds.
		return time.Unix(int64(seconds), 0).In(zone), len(text) == 10
	}
	text = strings.ToUpper(strings.ReplaceAll(text, "/", "-"))
	if day, err := time.ParseInLocation("2006-1-2", text, zone); err == nil {
		return day.AddDate(0, 0, 1), true
	}
	text = strings.ReplaceAll(strings.Replace(strings.Replace(text, "UTC", "Z", 1), "T", " ", 1), " ", "T")
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, offset := range []string{"Z07:00", "", "Z0700", "Z07", "TZ07:00", "TZ0700"} {
			if due, err := time.ParseInLocation("2006-1-2T"+clock+offset, text, zone); err == nil {
				return due, true
			}
		}
	}
	return time.Time{}, false
}
