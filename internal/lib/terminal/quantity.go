package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration returns d in its two largest units: 40ms, 2.5s, 42s, 3m05s, 2h07m, 3d04h.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Millisecond:
		return "0s"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

// Time returns t in local time, to the second, or "" if it is not set.
func Time(t time.Time) string {
	if t.Unix() <= 0 {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

// Number returns n with commas between its thousands.
func Number[N ~int | ~int32 | ~int64 | ~uint32 | ~uint64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > strings.Count(digits, "-"); i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Megabytes returns a size in the MB that jobs ask for, rounded up.
func Megabytes(bytes int64) string { return Number((bytes+1<<20-1)>>20) + " MB" }

// Count returns n with a regular noun: "1 job", "1,200 jobs".
func Count[N ~int | ~int32 | ~int64 | ~uint32 | ~uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Percent returns a part of 1 with one decimal.
func Percent(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) }
