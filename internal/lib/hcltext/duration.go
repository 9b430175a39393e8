package hcltext

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// MaxDuration is far enough from the end of int64 that a few can be added to a time.
	MaxDuration = 36500 * day
)

// ParseDuration reads Go's durations and days as well: "90s", "1h30m", "7d", "1d12h". It refuses negative ones.
func ParseDuration(text string) (time.Duration, error) {
	var days float64
	var rest time.Duration
	var err error
	before, after, hasDays := strings.Cut(text, "d")
	if !hasDays {
		rest, err = time.ParseDuration(text)
	} else if days, err = strconv.ParseFloat(before, 64); err == nil && after != "" {
		rest, err = time.ParseDuration(after)
	}
	switch {
	case err != nil || hasDays && strings.Trim(before, "-.0123456789") != "":
		return 0, fmt.Errorf(`%.80q is not a duration: write a number and a unit of ms, s, m, h or d, such as "90s", "1h30m" or "7d"`, text)
	case days < 0 || rest < 0:
		return 0, fmt.Errorf("%q is negative", text)
	case days*float64(day)+float64(rest) > float64(MaxDuration):
		return 0, fmt.Errorf("%q is longer than the limit of %s", text, FormatDuration(MaxDuration))
	}
	return time.Duration(days*float64(day)) + rest, nil
}

// FormatDuration writes whole milliseconds as people do: "24h", "1h30m", "7d".
func FormatDuration(d time.Duration) string {
	if d > 2*day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	var text string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}, {time.Millisecond, "ms"}} {
		if d >= unit.size {
			text += fmt.Sprintf("%d%s", d/unit.size, unit.name)
			d %= unit.size
		}
	}
	if text == "" {
		return "0s"
	}
	return text
}
