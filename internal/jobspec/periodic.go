package jobspec

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A server may run where no zones are installed.

	"github.com/hashicorp/cronexpr"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/state"
)

const maxCronBytes = 256

// Timetable returns a periodic block as the state keeps it.
func Timetable(p *nomad.PeriodicConfig) *state.Periodic {
	return &state.Periodic{
		Crons: crons(p), TimeZone: value(p.TimeZone), ProhibitOverlap: value(p.ProhibitOverlap), Disabled: p.Enabled != nil && !*p.Enabled,
	}
}

// NextLaunch returns the first time of the timetable that is later than after.
// It reports false if there is none, or the timetable is disabled.
//
// When clocks change, an expression that names its hours launches once for each
// time: at the moment of the change if that time is skipped, and at its first
// occurrence if it is repeated. One whose hour starts with * goes by the clock.
func NextLaunch(periodic *state.Periodic, after time.Time) (time.Time, bool) {
	zone, err := LoadZone(periodic.GetTimeZone())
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
		// cronexpr indexes a field's values even if there are none.
		if recover() != nil {
			err = fmt.Errorf("%q has a field that matches nothing: %s", text, help)
		}
	}()
	fields := strings.Fields(text)
	if len(text) > maxCronBytes || len(fields) > 7 {
		return c, fmt.Errorf("%.80q is too long: %s", text, help)
	}
	for _, span := range cronRange.FindAllStringSubmatch(strings.ToLower(text), -1) {
		if cronValue(span[1]) > cronValue(span[2]) { // cronexpr would skip it without a word.
			return c, fmt.Errorf("%q has the range %s, which runs backwards: write it as two, such as 22-23,0-2", text, span[0])
		}
	}
	if len(fields) >= 5 {
		clock := fields[len(fields)/7:] // With seven, seconds come first.
		c.namesHours = clock[1][0] != '*'
		clock[4] = rangeToSunday.ReplaceAllStringFunc(clock[4], listWeekdays)
	} else {
		c.namesHours = !slices.Contains(fields, "@hourly")
	}
	if c.expression, err = cronexpr.Parse(strings.Join(fields, " ")); err != nil {
		return c, fmt.Errorf("%q is not a cron expression (%v): %s", text, err, help)
	}
	if c.expression.Next(time.Unix(0, 0).UTC()).IsZero() {
		return c, fmt.Errorf("%q names a day that never comes", text)
	}
	return c, nil
}

var rangeToSunday = regexp.MustCompile(`\b(\w+)-0?7(?:/([1-7]))?\b`)

// listWeekdays spells out a range that ends in 7, from which cronexpr would drop the Sunday.
func listWeekdays(span string) string {
	parts := rangeToSunday.FindStringSubmatch(strings.ToLower(span))
	days := []string{parts[1]}
	step := max(cronValue(parts[2]), 1)
	for day := cronValue(parts[1]) + step; day <= 7; day += step {
		days = append(days, strconv.Itoa(day%7))
	}
	return strings.Join(days, ",")
}

var (
	cronRange = regexp.MustCompile(`(\w+)-(\w+)`)
	cronNames = [][]string{strings.Fields("sun mon tue wed thu fri sat"), strings.Fields("- jan feb mar apr may jun jul aug sep oct nov dec")}
)

func cronValue(word string) int {
	for _, names := range cronNames {
		if i := slices.Index(names, word[:min(len(word), 3)]); i >= 0 {
			return i
		}
	}
	n, _ := strconv.Atoi(word) // cronexpr refuses any other word.
	return n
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

// LoadZone finds a time zone by a name that means the same on every server.
func LoadZone(name string) (*time.Location, error) {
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
