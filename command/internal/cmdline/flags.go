package cmdline

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/lib/hcltext"
)

// PairsFlag gathers a repeated KEY=VALUE flag. A value may hold anything, commas too.
type PairsFlag map[string]string

func (p *PairsFlag) Type() string   { return "pair" }
func (p *PairsFlag) String() string { return "" }

func (p *PairsFlag) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("write KEY=VALUE")
	}
	if *p == nil {
		*p = PairsFlag{}
	}
	(*p)[key] = value
	return nil
}

// DurationFlag reads a positive duration as config files write it, days included.
type DurationFlag time.Duration

func (d *DurationFlag) Type() string   { return "period" }
func (d *DurationFlag) String() string { return hcltext.FormatDuration(time.Duration(*d)) }

func (d *DurationFlag) Set(text string) error {
	parsed, err := hcltext.ParseDuration(text)
	if err != nil || parsed < time.Millisecond {
		return errors.New("give a duration above zero, such as 90s, 1h30m or 7d")
	}
	*d = DurationFlag(parsed)
	return nil
}

// MegabytesFlag reads a size: a bare number is MB, and 2G is 2048 of them.
type MegabytesFlag int

func (m *MegabytesFlag) Type() string   { return "size" }
func (m *MegabytesFlag) String() string { return strconv.Itoa(int(*m)) }

func (m *MegabytesFlag) Set(text string) error {
	size, err := hcltext.ParseMegabytes(text, 1)
	if err == nil {
		*m = MegabytesFlag(size)
	}
	return err
}

// AtLeast refuses those of the named integer flags that were given a value below least.
func AtLeast(cmd *cobra.Command, least int, names ...string) error {
	for _, name := range names {
		if value, _ := cmd.Flags().GetInt(name); cmd.Flags().Changed(name) && value < least {
			return exit.Usagef("-%s cannot be %d: give %d or more", name, value, least)
		}
	}
	return nil
}

// NotEmpty refuses those of the named flags that were given an empty value.
func NotEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && (flag.Value.String() == "" || flag.Value.String() == "[]") {
			return exit.Usagef("-%s is empty: give a name, or leave the flag out", name)
		}
	}
	return nil
}

// Exclusive refuses the first flag together with any of the others.
func Exclusive(cmd *cobra.Command, first string, others ...string) error {
	for _, other := range others {
		if cmd.Flags().Changed(first) && cmd.Flags().Changed(other) {
			return exit.Usagef("-%s and -%s do not go together", first, other)
		}
	}
	return nil
}
