package jobspec

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestNextLaunch(t *testing.T) {
	const layout = "2006-01-02T15:04Z07:00"
	for name, c := range map[string]struct{ crons, zone, times string }{
		"several":             {"0 9 * * *;30 8 * * *", "", "2026-01-01T08:30Z 2026-01-01T09:00Z 2026-01-02T08:30Z"},
		"weekdays":            {"0 9 * JAN-FEB MON-FRI", "UTC", "2026-01-02T09:00Z 2026-01-05T09:00Z"},
		"sunday as 7":         {"0 9 * * 6-7", "UTC", "2026-01-02T09:00Z 2026-01-03T09:00Z 2026-01-04T09:00Z 2026-01-10T09:00Z"},
		"steps to sunday":     {"0 0 9 * * 1-7/3 *", "UTC", "2026-01-01T09:00Z 2026-01-04T09:00Z 2026-01-05T09:00Z 2026-01-08T09:00Z"},
		"skipped hour":        {"30 2 * * *", "Europe/Paris", "2026-03-28T02:30+01:00 2026-03-29T03:00+02:00 2026-03-30T02:30+02:00"},
		"two skipped, one go": {"0,30 2,3 * * *", "Europe/Paris", "2026-03-29T01:00+01:00 2026-03-29T03:00+02:00 2026-03-29T03:30+02:00"},
		"repeated hour":       {"30 2 * * *", "Europe/Paris", "2026-10-24T02:30+02:00 2026-10-25T02:30+02:00 2026-10-26T02:30+01:00"},
		"from within it":      {"30 2 * * *", "Europe/Paris", "2026-10-25T02:10+01:00 2026-10-26T02:30+01:00"},
		"just after it":       {"0 3 * * *", "Europe/Paris", "2026-10-24T03:00+02:00 2026-10-25T03:00+01:00"},
		"hourly in spring":    {"30 * * * *", "Europe/Paris", "2026-03-29T01:30+01:00 2026-03-29T03:30+02:00"},
		"hourly in autumn":    {"@hourly", "Europe/Paris", "2026-10-25T01:00+02:00 2026-10-25T02:00+02:00 2026-10-25T02:00+01:00 2026-10-25T03:00+01:00"},
		"skipped midnight":    {"@daily", "America/Santiago", "2026-09-05T00:00-04:00 2026-09-06T01:00-03:00 2026-09-07T00:00-03:00"},
		"half an hour":        {"15 2 * * *", "Australia/Lord_Howe", "2026-10-03T02:15+10:30 2026-10-04T02:30+11:00 2026-10-05T02:15+11:00"},
		"leap years":          {"0 0 29 2 *", "America/New_York", "2036-02-29T00:00-05:00 2040-02-29T00:00-05:00 2044-02-29T00:00-05:00"},
	} {
		t.Run(name, func(t *testing.T) {
			times := strings.Fields(c.times)
			at, err := time.Parse(layout, times[0])
			require.NoError(t, err)
			for _, want := range times[1:] {
				at, _ = NextLaunch(&state.Periodic{Crons: strings.Split(c.crons, ";"), TimeZone: c.zone}, at)
				require.Equal(t, want, at.Format(layout))
			}
		})
	}
}

func TestNoNextLaunch(t *testing.T) {
	for _, periodic := range []*state.Periodic{nil, {Crons: []string{"@daily"}, Disabled: true}, {Crons: []string{"0 0 1 1 * 2020"}}} {
		_, ok := NextLaunch(periodic, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
		require.False(t, ok)
	}
}

func TestBadTimetables(t *testing.T) {
	for _, text := range []string{"", " ", "* * *", "0 0 30 2 *", "5-1 * * * *", "0 12,22-2 * * *", "0 0 * * wed,FRI-MON", "*/0 * * * *", "@sometimes", "* * * * * * * *"} {
		_, err := parseCron(text)
		require.Error(t, err, text)
	}
	for _, name := range []string{"Local", "../etc/passwd", "/etc/localtime", "Europe//Paris", "CEST"} {
		_, err := LoadZone(name)
		require.Error(t, err, name)
	}
}
