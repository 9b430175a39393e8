package state

import "time"

// Duration reads the milliseconds in which the state keeps spans of time.
func Duration(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }
