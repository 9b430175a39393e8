// Package drain is what `usher node drain` and `usher queue drain` share, and the list of drains.
package drain

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/lib/terminal"
)

// Help is the part of both commands' long help that is the same.
const Help = `What runs goes on, unless -deadline preempts it. With -at, the drain is a window on the timeline:
until it begins, jobs start if their time limits end before it, so one with no limit waits.
Without -for, it lasts until it is cancelled. "usher queue drains" lists them.`

// Flags are those of both commands.
type Flags struct {
	at           cmdline.MomentFlag
	length       cmdline.DurationFlag
	deadline     delayFlag
	reason       string
	wait, cancel bool
	id           uint64
	json         *bool
}

// delayFlag is a period that may be 0. Its delay is nil until it is set.
type delayFlag struct{ delay *time.Duration }

func (d *delayFlag) Type() string   { return "period" }
func (d *delayFlag) String() string { return "" }

func (d *delayFlag) Set(text string) error {
	delay, err := hcltext.ParseDuration(text)
	if err != nil || delay < 0 {
		return errors.New("give a duration such as 0s, 90s or 1h30m")
	}
	d.delay = &delay
	return nil
}

// AddFlags adds them to a command.
func AddFlags(cmd *cobra.Command) *Flags {
	f, flags := &Flags{json: console.AddJSONFlag(cmd)}, cmd.Flags()
	flags.Var(&f.at, "at", "Begin at `TIME`: a delay such as 2h, a time of day, or a date such as 2030-01-15T22:30 (default now)")
	flags.Var(&f.length, "for", "End after this `PERIOD`")
	flags.Var(&f.deadline, "deadline", "Preempt what still runs this `PERIOD` after the drain begins; 0s is at once")
	flags.StringVar(&f.reason, "reason", "", "Tell those who wait why, in this `TEXT`")
	flags.BoolVar(&f.wait, "wait", false, "Return once the drain has begun and nothing runs there")
	flags.BoolVar(&f.cancel, "cancel", false, "Cancel its drains, whether they have begun or not")
	flags.Uint64Var(&f.id, "id", 0, "With -cancel, cancel only drain `N`")
	return f
}

// Run drains a node, or with no name all nodes, in each of some queues.
func (f *Flags) Run(cmd *cobra.Command, client *api.Client, queues []string, node string) error {
	if err := cmdline.Exclusive(cmd, "cancel", "at", "for", "deadline", "reason", "wait"); err != nil {
		return err
	}
	switch given := cmd.Flags().Changed; {
	case f.cancel:
		return f.cancelAll(cmd, client, queues, node)
	case given("id"):
		return exit.Usagef("-id goes with -cancel")
	}
	request := api.DrainRequest{Node: node, From: f.at.Time, Duration: time.Duration(f.length), Deadline: f.deadline.delay, Reason: f.reason}
	var started []api.Drain
	for _, queue := range queues {
		drain, err := client.StartDrain(cmd.Context(), queue, request)
		if err != nil {
			return err
		}
		if started = append(started, *drain); !*f.json {
			console.Say(cmd, "Drain %d: %s is drained %s.", drain.ID, subject(*drain), Span(*drain))
		}
	}
	for _, drain := range started {
		if f.wait {
			if err := f.await(cmd, client, drain); err != nil {
				return err
			}
		}
	}
	if *f.json {
		return console.PrintJSON(cmd, started)
	}
	return nil
}

// Cancels reports whether the command is to cancel, for which the node need not be there any more.
func (f *Flags) Cancels() bool { return f.cancel }

func (f *Flags) cancelAll(cmd *cobra.Command, client *api.Client, queues []string, node string) error {
	cancelled := []api.Drain{}
	for _, queue := range queues {
		drains, err := client.Drains(cmd.Context(), queue)
		if err != nil {
			return err
		}
		for _, drain := range drains {
			if drain.Node != node || f.id != 0 && drain.ID != f.id {
				continue
			}
			if err := client.CancelDrain(cmd.Context(), queue, drain.ID); err != nil {
				return err
			}
			if cancelled = append(cancelled, drain); !*f.json {
				console.Say(cmd, "Cancelled drain %d of %s.", drain.ID, subject(drain))
			}
		}
	}
	if len(cancelled) == 0 {
		return exit.Advise(errors.New("there is no such drain to cancel"), "`usher queue drains` lists them, each with the node's name as it must be given.")
	} else if *f.json {
		return console.PrintJSON(cmd, cancelled)
	}
	return nil
}

// await polls, since a blocking query would be answered at each write to a busy queue.
func (f *Flags) await(cmd *cobra.Command, client *api.Client, drain api.Drain) error {
	const pace = 250 * time.Millisecond
	for told := 0; ; time.Sleep(pace) {
		drains, err := remote.Persist(cmd, func() ([]api.Drain, error) { return client.Drains(cmd.Context(), drain.Queue) })
		if err != nil {
			return err
		}
		at := slices.IndexFunc(drains, func(d api.Drain) bool { return d.ID == drain.ID })
		switch {
		case at < 0:
			return fmt.Errorf("drain %d ended or was cancelled before %s was empty", drain.ID, subject(drain))
		case drains[at].InForce && drains[at].Running == 0:
			console.Note(cmd, "Nothing runs on %s.", subject(drain))
			return nil
		case drains[at].InForce && told == 0:
			told = drains[at].Running
			console.Note(cmd, "Waiting for %s to end.", terminal.Count(told, "allocation"))
		}
	}
}

func subject(d api.Drain) string {
	if d.Node == "" {
		return "queue " + d.Queue
	}
	return fmt.Sprintf("node %s of queue %s", d.Node, d.Queue)
}

// Span says when a drain holds.
func Span(d api.Drain) string {
	text := "until it is cancelled"
	if !d.Until.IsZero() {
		text = "until " + terminal.Time(d.Until)
	}
	if !d.InForce {
		text = "from " + terminal.Time(d.From) + " " + text
	}
	if !d.Deadline.IsZero() {
		text += ", and what still runs at " + terminal.Time(d.Deadline) + " is preempted"
	}
	return text
}
