package state

import (
	"slices"
	"strings"
	"time"
)

const dayMs = 24 * 3600 * 1000

// Day is a date, as days since 1970.
type Day int32

// DayOfDate returns the date that a time shows in its own location.
func DayOfDate(t time.Time) Day { return dateOf(t.Date()) }

func dateOf(year int, month time.Month, day int) Day {
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMilli() / dayMs)
}

// Date returns the day's midnight in UTC.
func (d Day) Date() time.Time { return time.UnixMilli(int64(d) * dayMs).UTC() }

func (d Day) String() string { return d.Date().Format(time.DateOnly) }

// offsetAt returns the offset at a Unix millisecond, and when it next changes. A nil zone is UTC.
func (z *TimeZone) offsetAt(wall int64) (offsetMs, until int64) {
	if z == nil {
		return 0, Never
	}
	next, _ := slices.BinarySearch(z.Starts, wall/1000+1)
	if until = Never; next < len(z.Starts) {
		until = z.Starts[next] * 1000
	}
	return int64(z.Offsets[max(0, next-1)]) * 1000, until
}

// DayOf returns the date at a Unix millisecond.
func (z *TimeZone) DayOf(wall int64) Day {
	offset, _ := z.offsetAt(wall)
	return Day(max(0, wall+offset) / dayMs)
}

// StartOf returns the first Unix millisecond at which the date is day or later. Some days have no midnight.
func (z *TimeZone) StartOf(day Day) int64 {
	midnight := int64(day) * dayMs
	for from := midnight - dayMs; ; {
		offset, until := z.offsetAt(from)
		if at := max(from, midnight-offset); at < until {
			return at
		}
		from = until
	}
}

// Around returns the first day of the period that has a day in it, and that of the next.
func (p Budget_Period) Around(day Day) (first, next Day) {
	year, month, _ := day.Date().Date()
	months := time.Month(1)
	switch p {
	case Budget_DAY:
		return day, day + 1
	case Budget_WEEK:
		first = day - (day+3)%7 // 1970 began on a Thursday.
		return first, first + 7
	case Budget_QUARTER:
		months = 3
	case Budget_YEAR:
		months = 12
	}
	month -= (month - 1) % months
	return dateOf(year, month, 1), dateOf(year, month+months, 1)
}

// longestMs is the most days that a period has, in milliseconds.
func (p Budget_Period) longestMs() int64 {
	return dayMs * [...]int64{Budget_DAY: 1, Budget_WEEK: 7, Budget_MONTH: 31, Budget_QUARTER: 92, Budget_YEAR: 366}[p]
}

// Word is the period as a config spells it.
func (p Budget_Period) Word() string { return strings.ToLower(p.String()) }
