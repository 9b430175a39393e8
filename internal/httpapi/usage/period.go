package usage

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/state"
)

// Period is a run of days as someone typed it. The zero value is all time.
type Period struct{ Since, Until, Month string }

// Days returns the first day, and the one after the last. Words such as "yesterday" count from today.
func (p Period) Days(today state.Day) (from, until state.Day, err error) {
	if p.Month != "" {
		if p.Since+p.Until != "" {
			return 0, 0, errors.New("month stands for since and until: give it alone")
		}
		return parseMonth(p.Month, today)
	}
	if p.Since != "" {
		if from, err = parseDay("since", p.Since, today); err != nil {
			return 0, 0, err
		}
	}
	if p.Until == "" {
		return from, math.MaxInt32, nil
	}
	last, err := parseDay("until", p.Until, today)
	if err == nil && p.Since != "" && last < from {
		err = fmt.Errorf("since, %v, is after until, %v: swap them", from, last)
	}
	return from, last + 1, err
}

var (
	dayLayouts   = []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"}
	monthLayouts = []string{"2006-1", "2006/1", "1/2006", "Jan 2006", "January 2006", "Jan-2006"}

	daysAgo   = regexp.MustCompile(`^(\d{1,4}) ?(d|days?|w|weeks?)( ago)?$`)
	yearLast  = regexp.MustCompile(`^\d\d?[/.-]\d\d?[/.-]\d{2,4}$`)
	timeOfDay = regexp.MustCompile(`\d:\d\d|^[\d.]+[hms]`)
)

func tidy(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " "))), " ")
}

func parseAny(layouts []string, text string) (state.Day, bool) {
	for _, layout := range layouts {
		if date, err := time.Parse(layout, text); err == nil {
			return state.DayOfDate(date), true
		}
	}
	return 0, false
}

func parseDay(name, typed string, today state.Day) (state.Day, error) {
	text, fault := tidy(typed), "is not a date"
	if day, ok := parseAny(dayLayouts, text); ok {
		return day, nil
	}
	switch ago := daysAgo.FindStringSubmatch(text); {
	case text == "today" || text == "now":
		return today, nil
	case text == "yesterday":
		return today - 1, nil
	case ago != nil:
		days, _ := strconv.Atoi(ago[1]) // The pattern admits only digits.
		if ago[2][0] == 'w' {
			days *= 7
		}
		return today - state.Day(days), nil
	case yearLast.MatchString(text):
		fault = "could have the day or the month first"
	case timeOfDay.MatchString(text):
		fault = "has a time of day, and the ledger counts whole days"
	}
	return 0, fmt.Errorf("%s %.40q %s: write one such as %v, yesterday or 7d", name, typed, fault, today)
}

func parseMonth(typed string, today state.Day) (from, until state.Day, err error) {
	text := strings.TrimSuffix(tidy(typed), " month")
	thisMonth, _ := state.Budget_MONTH.Around(today)
	day, ok := parseAny(monthLayouts, text)
	switch {
	case text == "this":
		day = thisMonth
	case text == "last":
		day = thisMonth - 1
	case !ok:
		return 0, 0, fmt.Errorf("month %.40q is not a month of a year: write one such as %s, this or last", typed, today.Date().Format("2006-01"))
	}
	from, until = state.Budget_MONTH.Around(day)
	return from, until, nil
}
