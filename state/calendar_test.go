package state_test

import (
	"testing"
	"time"

	"github.com/usher/usher/state"
)

// Time zones are checked where their rules are read, in the config's tests.
func TestPeriodsAgreeWithGo(t *testing.T) {
	numbers := map[state.Budget_Period]func(time.Time) [2]int{
		state.Budget_DAY:     func(d time.Time) [2]int { return [2]int{d.Year(), d.YearDay()} },
		state.Budget_WEEK:    func(d time.Time) [2]int { year, week := d.ISOWeek(); return [2]int{year, week} },
		state.Budget_MONTH:   func(d time.Time) [2]int { return [2]int{d.Year(), int(d.Month())} },
		state.Budget_QUARTER: func(d time.Time) [2]int { return [2]int{d.Year(), (int(d.Month()) + 2) / 3} },
		state.Budget_YEAR:    func(d time.Time) [2]int { return [2]int{d.Year()} },
	}
	for period, number := range numbers {
		for day := state.Day(0); day.Date().Year() <= 2104; day++ {
			first, next := period.Around(day)
			within := func(other state.Day) bool { return number(other.Date()) == number(day.Date()) }
			if within(first-1) || !within(first) || !within(next-1) || within(next) {
				t.Fatalf("the %s of %v is not from %v until %v", period.Word(), day, first, next)
			}
		}
	}
}
