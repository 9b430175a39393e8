package usage

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/state"
)

func TestDatesAreReadOrRefusedByName(t *testing.T) {
	today := state.DayOfDate(time.Date(2032, 3, 10, 0, 0, 0, 0, time.UTC))
	for period, want := range map[Period]string{
		{Since: "2032-01-05", Until: "2032/1/31"}:         "2032-01-05 to 2032-01-31",
		{Since: " 5 jan 2032", Until: "February 1, 2032"}: "2032-01-05 to 2032-02-01",
		{Since: "Yesterday", Until: "today"}:              "2032-03-09 to 2032-03-10",
		{Since: "2 weeks ago", Until: "7d"}:               "2032-02-25 to 2032-03-03",
		{Until: "20320105"}:                               "1970-01-01 to 2032-01-05",
		{Month: "last"}:                                   "2032-02-01 to 2032-02-29",
		{Month: "this month"}:                             "2032-03-01 to 2032-03-31",
		{Month: "Dec 2031"}:                               "2031-12-01 to 2031-12-31",
		{Month: "2031-4"}:                                 "2031-04-01 to 2031-04-30",

		{Since: "01/02/2032"}:                `since "01/02/2032" could have the day or the month first`,
		{Until: "2032-01-05T10:00:00Z"}:      `until "2032-01-05T10:00:00Z" has a time of day`,
		{Since: "2032-02-30"}:                `since "2032-02-30" is not a date`,
		{Month: "March"}:                     `month "March" is not a month of a year`,
		{Since: "today", Until: "yesterday"}: "since, 2032-03-10, is after until, 2032-03-09",
		{Month: "last", Since: "2032-01-05"}: "give it alone",
	} {
		from, until, err := period.Days(today)
		got := fmt.Sprint(from, " to ", until-1)
		if err != nil {
			got = err.Error()
		}
		assert.Contains(t, got, want)
	}
}
