package scheduler

import (
	"cmp"
	"fmt"

	"github.com/usher/usher/state"
)

// The back-off, in milliseconds, after an allocation was withdrawn or lost.
const (
	firstSetback   = 1000
	longestSetback = 5 * 60 * 1000
)

// Conclude turns an allocator's status into an update, with the retry that the
// job's policies call for. The verdict travels in the log entry, so servers of
// different releases cannot come to different ones.
func Conclude(view *state.View, allocationID string, status *state.Status, now int64) *state.UpdateAllocations_Update {
	update := &state.UpdateAllocations_Update{AllocationId: allocationID, Status: status}
	allocation := view.Allocation(allocationID)
	if !allocation.Live() || allocation.StopReason != "" {
		return update
	}
	job := view.JobOf(allocation)
	group := job.Spec.Groups[job.Spec.GroupIndex(allocation.Group)]
	spent := allocation.Attempts
	attempts := &state.Attempts{Placements: spent.GetPlacements() + 1, Restarts: spent.GetRestarts(), Reschedules: spent.GetReschedules(), Preemptions: spent.GetPreemptions()}

	var delay int64
	var what string
	switch status.State {
	case state.Allocation_FAILED:
		var allowed bool
		if delay, allowed = spendAttempt(attempts, group, now-allocation.PlacedAt); !allowed {
			return update
		}
		what = fmt.Sprintf("try %d failed", attempts.Placements)
	case state.Allocation_WITHDRAWN:
		attempts.Setbacks = spent.GetSetbacks() + 1
		delay, what = setbackDelay(attempts.Setbacks), "the engine did not start it"
	case state.Allocation_LOST, state.Allocation_STOPPED: // Stopped, but not by usher.
		attempts.Setbacks = spent.GetSetbacks() + 1
		delay, what = setbackDelay(attempts.Setbacks-1), "the engine lost it"
	default:
		// A task that ran out of time would only do so again.
		return update
	}
	if status.Message != "" {
		what += ": " + status.Message
	}
	update.Retry = &state.Retry{Index: allocation.Index, ReadyAt: now + delay, Attempts: attempts, PreviousAllocation: allocation.Id, Reason: what}
	return update
}

func setbackDelay(setbacks int32) int64 {
	if setbacks == 0 {
		return 0
	}
	return min(firstSetback<<min(setbacks-1, 16), int64(longestSetback))
}

// spendAttempt uses a restart if one is left, and otherwise a reschedule, which renews the restarts.
func spendAttempt(attempts *state.Attempts, group *state.Group, ran int64) (delay int64, allowed bool) {
	restarts := advance(attempts.Restarts, group.Restart, ran)
	reschedules := advance(attempts.Reschedules, group.Reschedule, ran)
	switch restart, reschedule := group.Restart, group.Reschedule; {
	case restarts.Used < restart.GetAttempts():
		restarts.Used++
		delay = restart.DelayMs
		restarts.ElapsedMs += delay
	case restart.GetPersist():
		delay, restarts = max(restart.DelayMs, restart.IntervalMs-restarts.ElapsedMs), nil
	case reschedule.GetUnlimited() || reschedules.Used < reschedule.GetAttempts():
		delay, restarts = delayAfter(reschedule, reschedules.Used), nil
		reschedules.Used++
	default:
		return 0, false
	}
	reschedules.ElapsedMs += delay
	attempts.Restarts, attempts.Reschedules = restarts, reschedules
	return delay, true
}

// advance returns a window after more time has passed: a fresh one, once its interval is over.
func advance(window *state.Attempts_Window, policy *state.RetryPolicy, passed int64) *state.Attempts_Window {
	elapsed := window.GetElapsedMs() + passed
	if interval := policy.GetIntervalMs(); window.GetUsed() == 0 || interval > 0 && elapsed >= interval && !policy.Unlimited {
		return &state.Attempts_Window{}
	}
	return &state.Attempts_Window{Used: window.Used, ElapsedMs: elapsed}
}

// longestDelay bounds a growing delay that has no max_delay.
const longestDelay = 365 * 24 * 3600 * 1000

func delayAfter(policy *state.RetryPolicy, attempts int32) int64 {
	if policy.Growth == state.RetryPolicy_CONSTANT {
		return policy.DelayMs
	}
	longest := cmp.Or(policy.MaxDelayMs, longestDelay)
	previous, delay := int64(0), policy.DelayMs
	for ; attempts > 0 && delay > 0 && delay < longest; attempts-- {
		if policy.Growth == state.RetryPolicy_EXPONENTIAL {
			previous = delay
		}
		previous, delay = delay, previous+delay
	}
	return min(delay, longest)
}
