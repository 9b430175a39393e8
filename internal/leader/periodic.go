package leader

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

// clockCheck bounds a wait for a time of day, since the date may be set meanwhile.
const clockCheck = time.Second

// launchesAtOnce lets the launches of one second share their commits.
const launchesAtOnce = 64

// launchPeriodically serves the timetables. The state remembers how far each
// has been served, so a launch that two leaders both make yields one child.
func (l *leadership) launchPeriodically(ctx context.Context) {
	changed := newMailbox[state.JobID]()
	view, unsubscribe := l.store.Subscribe(func(changes *state.Changes) {
		for _, job := range changes.Jobs {
			if timetableChanged(job) {
				changed.put(cmp.Or(job.After, job.Before).Key())
			}
		}
	})
	defer unsubscribe()
	for job := range view.Timetabled() {
		changed.put(job.Key())
	}

	due := map[state.JobID]time.Time{}
	for {
		keys := changed.take()
		view := l.store.View()
		for _, key := range keys {
			delete(due, key)
			if job := view.Job(key.Namespace, key.ID); job.OnTimetable() {
				if next, ok := jobspec.NextLaunch(job.Spec.Periodic, time.Unix(0, job.Children.LaunchTime)); ok {
					due[key] = next
				}
			}
		}
		var wake <-chan time.Time
		if len(due) > 0 {
			wake = time.After(l.launchDue(ctx, view, due))
		}
		select {
		case <-ctx.Done():
			return
		case <-changed.filled:
		case <-wake:
		}
	}
}

func timetableChanged(job state.Change[state.Job]) bool {
	was, is := job.Before.OnTimetable(), job.After.OnTimetable()
	return was != is || is && (job.Before.Spec != job.After.Spec || job.Before.Children.LaunchTime != job.After.Children.LaunchTime)
}

// launchDue returns how soon to look again. A launch that is committed comes
// back as a change, and one that fails is still due.
func (l *leadership) launchDue(ctx context.Context, view *state.View, due map[state.JobID]time.Time) time.Duration {
	now, wait := l.clock.Wall(), clockCheck
	var launches errgroup.Group
	launches.SetLimit(launchesAtOnce)
	for key, next := range due {
		if next.After(now) {
			wait = min(wait, next.Sub(now))
		} else if job := view.Job(key.Namespace, key.ID); job.OnTimetable() {
			launches.Go(func() error {
				l.launch(ctx, job, latestLaunch(job.Spec.Periodic, next, now))
				return nil
			})
		}
	}
	_ = launches.Wait() // Each logs its own failure.
	return min(wait, now.Add(wait).Sub(l.clock.Wall()))
}

func (l *leadership) launch(ctx context.Context, parent *state.Job, at time.Time) {
	launch := &state.LaunchPeriodic{Namespace: parent.Namespace, ParentId: parent.Id, LaunchTime: at.UnixNano()}
	result, err := l.commit(ctx, &state.Command{Action: &state.Command_LaunchPeriodic{LaunchPeriodic: launch}})
	logger := l.logger.With("namespace", parent.Namespace, "job", parent.Id, "due", at)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		logger.Warn("periodic launch failed, and will be tried again", "error", err)
	case result.JobId == "" && len(result.Warnings) > 0:
		logger.Info("periodic launch skipped", "reason", result.Warnings[0])
	}
}

// latestLaunch returns the last launch from first to now, which stands for all
// that were missed. It halves the span, since there may be millions.
func latestLaunch(timetable *state.Periodic, first, now time.Time) time.Time {
	// No launch falls after bound and by now.
	for latest, bound := first, now; ; {
		if next, ok := jobspec.NextLaunch(timetable, latest); !ok || next.After(now) {
			return latest
		}
		middle := latest.Add(bound.Sub(latest) / 2)
		if next, ok := jobspec.NextLaunch(timetable, middle); ok && !next.After(now) {
			latest = next
		} else {
			bound = middle
		}
	}
}
