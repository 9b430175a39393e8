package job

import (
	"errors"
	"strings"
	"time"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/internal/lib/hcltext"
)

// beginFlag is the time before which a job must not start.
type beginFlag struct{ time.Time }

func (b *beginFlag) Type() string   { return "time" }
func (b *beginFlag) String() string { return "" }

func (b *beginFlag) Set(text string) error {
	now := time.Now()
	if delay, err := hcltext.ParseDuration(strings.TrimPrefix(text, "+")); err == nil {
		b.Time = now.Add(delay)
		return nil
	}
	if date, ok := cmdline.ParseDate(text); ok {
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
