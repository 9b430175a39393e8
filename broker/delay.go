package broker

import (
	"fmt"
	"time"

	"github.com/usher/usher/state"
)

// What a job has itself asked to wait for.
const (
	Throttle Cause = "throttle"
	Begin    Cause = "begin"
)

// describeDelay says why a job is not ready at now.
func (c *card) describeDelay(job *state.Job, now int64) (Cause, string) {
	switch {
	case job.Throttled(int(c.group)):
		return Throttle, fmt.Sprintf("it is at its throttle of %d at once", job.Spec.Groups[c.group].Throttle)
	case job.BeginsAt > now:
		begin := time.Unix(0, job.Spec.BeginTime).UTC().Format(time.DateTime)
		return Begin, fmt.Sprintf("begins in %v, at %s UTC", Bound(job.BeginsAt-now), begin)
	}
	return BackOff, describeBackOff(c, job, now)
}
