package config

import (
	"time"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

// lastZoneYear is where a zone's stored rules end. Its last offset then stays.
const lastZoneYear = 2100

func readTimeZone(q *state.QueueConfig, s *section) {
	var name string
	if !s.str("time_zone", &name) {
		return
	}
	location, err := jobspec.LoadZone(name)
	if err != nil {
		s.failf("time_zone", "%v", err)
		return
	}
	if location == time.UTC {
		return
	}
	zone := &state.TimeZone{Name: name}
	for at := time.Unix(0, 0).In(location); at.Year() < lastZoneYear; {
		_, offset := at.Zone()
		if last := len(zone.Offsets) - 1; last < 0 || zone.Offsets[last] != int32(offset) {
			zone.Starts, zone.Offsets = append(zone.Starts, at.Unix()), append(zone.Offsets, int32(offset))
		}
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // On the last day of a leap year that its table does not reach, Go gives an end that has passed.
			end = at.Add(24 * time.Hour)
		}
		at = end
	}
	q.TimeZone = zone
}
