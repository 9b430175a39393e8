package cmdline

import (
	"errors"
	"strings"
	"time"

	"github.com/usher/usher/internal/lib/hcltext"
)

// MomentFlag is a time to come: a delay, a time of day or a date.
type MomentFlag struct{ time.Time }

func (b *MomentFlag) Type() string   { return "time" }
func (b *MomentFlag) String() string { return "" }

func (b *MomentFlag) Set(text string) error {
	now := time.Now()
	if delay, err := hcltext.ParseDuration(strings.TrimPrefix(text, "+")); err == nil {
		b.Time = now.Add(delay)
		return nil
	}
	if date, ok := ParseDate(text); ok {
		b.Time = date
		return nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			if b.Time = time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.Local); b.Before(now) {
				b.Time = b.AddDate(0, 0, 1)
			}
			return nil
		}
	}
	return errors.New("give a delay such as 2h, a time of day such as 22:30, or a date such as 2030-01-15T22:30")
}
