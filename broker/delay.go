package broker

import (
	"fmt"
	"time"
)

// What a job has itself asked to wait for.
const (
	Throttle Cause = "throttle"
	Begin    Cause = "begin"
)

// delayedBy says why a job is not ready at now.
func (c *card) delayedBy(now int64) Cause {
	switch {
	case c.job.Throttled(int(c.group)):
		return Throttle
	case c.job.BeginsAt > now:
		return Begin
	}
	return BackOff
}

func (c *card) describeDelay(now int64) string {
	if c.delayedBy(now) == Throttle {
		return fmt.Sprintf("it is at its throttle of %d at once", c.job.Spec.Groups[c.group].Throttle)
	}
	begin := time.Unix(0, c.job.Spec.BeginTime).UTC().Format(time.DateTime)
	return fmt.Sprintf("begins in %v, at %s UTC", Bound(c.job.BeginsAt-now), begin)
}
