package convert

import (
	"time"
)

// WallTime keeps 0, which in state means never, as the zero time.
func WallTime(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC()
}
