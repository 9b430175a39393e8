package cmdline

import (
	"strings"
	"time"
)

// ParseDate reads a date as ISO 8601 orders it, perhaps with a time. Without a zone it is local.
func ParseDate(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if date, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}
