package jobspec

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A server may run where no zones are installed.

	"github.com/hashicorp/cronexpr"

	"github.com/usher/usher/state"
)

const maxCronBytes = 256

// NextLaunch returns the first time of the timetable that is later than after.
// It reports false if there is none, or the timetable is disabled.
//
// When clocks change, an expression that names its hours launches once for each
// time: at the moment of the change if that time is skipped, and at its first
// occurrence if it is repeated. One whose hour starts with * goes by the clock.
func NextLaunch(periodic *state.Periodic, after time.Time) (time.Time, bool) {
	zone, err := loadZone(periodic.GetTimeZone())
	if err != nil || periodic.GetDisabled() {
		return time.Time{}, false
	}
	var first time.Time
	for _, text := range periodic.GetCrons() {
		if c, err := parseCron(text); err == nil {
			if next := c.next(after.In(zone)); !next.IsZero() && (first.IsZero() || next.Before(first)) {
				first = next
			}
		}
	}
	return first, !first.IsZero()
}

type cron struct {
	expression *cronexpr.Expression
	namesHours bool
}

func parseCron(text string) (c cron, err error) {
	const help = `write minute, hour, day, month and weekday, such as "0 3 * * *"`
	defer func() {
		// A range that runs backwards leaves cronexpr with an empty list, which it then indexes.
		if recover() != nil {
			err = fmt.Errorf("%q has a field that matches nothing: a range runs from low to high", text)
		}
	}()
	fields := strings.Fields(text)
	if len(text) > maxCronBytes || len(fields) > 7 {
		return c, fmt.Errorf("%.80q is too long: %s", text, help)
	}
	if c.expression, err = cronexpr.Parse(text); err != nil {
		return c, fmt.Errorf("%q is not a cron expression (%v): %s", text, err, help)
	}
	if c.expression.Next(time.Unix(0, 0).UTC()).IsZero() {
		return c, fmt.Errorf("%q names a day that never comes", text)
	}
	switch len(fields) {
	case 5, 6:
		c.namesHours = fields[1][0] != '*'
	case 7: // Seconds come first.
		c.namesHours = fields[2][0] != '*'
	default:
		c.namesHours = fields[0] != "@hourly"
	}
	return c, nil
}

// next walks the zone's spans of one offset, within each of which the clock is regular.
func (c cron) next(after time.Time) time.Time {
	for within := after; ; {
		offset := offsetAt(within)
		reading := c.expression.Next(after.UTC().Add(offset))
		if reading.IsZero() {
			return reading
		}
		launch := reading.Add(-offset).In(after.Location())
		start, end := within.ZoneBounds()
		if !end.IsZero() && !end.After(within) {
			end = within.Add(24 * time.Hour) // ZoneBounds ends a leap year a day early.
		}
		if end.IsZero() || launch.Before(end) {
			repeated := offsetAt(start.Add(-time.Second)) - offset
			if !c.namesHours || start.IsZero() || !launch.Before(start.Add(repeated)) {
				return launch
			}
			after = start.Add(repeated - time.Second)
			continue
		}
		if skipped := offsetAt(end) - offset; c.namesHours && launch.Before(end.Add(skipped)) {
			return end
		}
		within, after = end, end.Add(-time.Second)
	}
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

var (
	zones    sync.Map
	zoneName = regexp.MustCompile(`^([A-Z][\w+-]*(/[A-Za-z][\w+-]*){0,2})?$`)
)

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	// Servers may disagree about "Local".
	if zoneName.MatchString(name) && name != "Local" {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf(`%.80q is not a time zone: write a name such as "Europe/Paris" or "UTC"`, name)
}
