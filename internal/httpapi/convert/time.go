package convert

import (
	"time"
)

// Duration reads the milliseconds in which the state keeps spans of time.
func Duration(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// WallTime keeps 0, which in state means never, as the zero time.
func WallTime(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC()
}
