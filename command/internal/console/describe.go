package console

import (
	"fmt"
	"time"

	"github.com/usher/usher/internal/lib/terminal"
)

// StatusStyle colours the status or outcome of a job or an allocation.
func StatusStyle(status string) terminal.Style {
	switch status {
	case "running":
		return terminal.Cyan
	case "succeeded", "complete":
		return terminal.Green
	case "failed", "timed-out", "lost":
		return terminal.Red
	case "stopped", "skipped", "held", "preempted":
		return terminal.Yellow
	}
	return terminal.Plain
}

// Staleness owns up to a ranking that is old enough to matter.
func Staleness(age time.Duration) string {
	if age < time.Second {
		return ""
	}
	return fmt.Sprintf(", as ranked %s ago", terminal.Duration(age))
}

func Role(leader, voter bool) string {
	switch {
	case leader:
		return "leader"
	case voter:
		return "follower"
	}
	return "non-voter"
}
