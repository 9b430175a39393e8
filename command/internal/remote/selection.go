package remote

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/lib/hcltext"
)

// selection holds the flags that stand for common filters.
type selection struct {
	mine   bool
	since  sinceFlag
	states []string
	// sinceFilter and stateFilters say what those mean in this list.
	sinceFilter  func(time.Time) string
	stateFilters map[string]string
}

// WithSince adds -since, for the rows whose field is no earlier.
func (f *ListFlags) WithSince(event, field string) *ListFlags {
	return f.WithSinceAs(event, func(since time.Time) string { return fmt.Sprintf("%s >= %q", field, since.Format(time.RFC3339)) })
}

// WithSinceAs is WithSince for rows that have no such field.
func (f *ListFlags) WithSinceAs(event string, filter func(time.Time) string) *ListFlags {
	f.sinceFilter = filter
	f.cmd.Flags().Var(&f.since, "since", "Show only what "+event+" since `TIME`: so long ago, such as 2h, or a date such as 2030-01-15")
	return f
}

// WithStates adds -state, for the rows whose field is one of the words. "WORD=VALUE" gives a value another name.
func (f *ListFlags) WithStates(field string, words ...string) *ListFlags {
	f.stateFilters = map[string]string{}
	for i, entry := range words {
		word, value, renamed := strings.Cut(entry, "=")
		if words[i] = word; !renamed {
			value = word
		}
		f.stateFilters[word] = fmt.Sprintf("%s == %q", field, value)
	}
	f.cmd.Flags().StringSliceVar(&f.states, "state", nil, "Show only what is in one of these `STATES`, with commas between: "+strings.Join(words, ", "))
	return f
}

// Resolve turns -mine, -since and -state into User and Filter.
func (f *ListFlags) Resolve(client *api.Client) error {
	if err := errors.Join(cmdline.Exclusive(f.cmd, "mine", "user"), cmdline.NotEmpty(f.cmd, "state")); err != nil {
		return err
	}
	var states []string
	for _, word := range f.states {
		filter := f.stateFilters[strings.ToLower(word)]
		if filter == "" {
			return exit.Usagef("-state: %s", hcltext.NotOneOf(word, slices.Sorted(maps.Keys(f.stateFilters))...))
		}
		states = append(states, filter)
	}
	if f.narrow(strings.Join(states, " or ")); !f.since.IsZero() {
		f.narrow(f.sinceFilter(f.since.Time))
	}
	if !f.mine {
		return nil
	}
	caller, err := client.Caller(f.cmd.Context())
	f.User = Value(caller).User
	return err
}

func (f *ListFlags) narrow(filter string) {
	if f.Filter == "" || filter == "" {
		f.Filter += filter
	} else {
		f.Filter = "(" + filter + ") and (" + f.Filter + ")"
	}
}

type sinceFlag struct{ time.Time }

func (s *sinceFlag) Type() string   { return "time" }
func (s *sinceFlag) String() string { return "" }

func (s *sinceFlag) Set(text string) error {
	date, isDate := cmdline.ParseDate(text)
	if ago, err := hcltext.ParseDuration(text); err == nil {
		date = time.Now().Add(-ago)
	} else if !isDate {
		return errors.New("give how long ago, such as 2h or 7d, or a date such as 2030-01-15 or 2030-01-15T09:30")
	}
	s.Time = date
	return nil
}
