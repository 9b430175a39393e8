package conformance

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
)

func adoption(r *Rig) {
	r.Lead()
	kept, doomed := r.run(endless), r.run(endless)
	r.awaitStart(kept)
	r.awaitStart(doomed)
	r.Crash()
	r.Stop(doomed.Id)
	r.Lead()
	r.Await(doomed.Id, stopped)
	r.settle()
	r.Await(kept.Id, running)
	r.Stop(kept.Id)
	r.Await(kept.Id, stopped)
	r.expectStarts(kept, 1)
	r.expectStarts(doomed, 1)
}

func adoptedTimeLimit(r *Rig) {
	r.Lead()
	allocation := r.place(endless)
	allocation.TimeLimit = durationpb.New(time.Second)
	r.Start(allocation)
	r.await("the task to run", func() bool { return r.live[allocation.Id].Status.GetState() >= running })
	r.Lead()
	r.Await(allocation.Id, timedOut)
}

func endedInTheGap(r *Rig) {
	const lasts = 500 * time.Millisecond
	r.Lead()
	allocation := r.run(Behavior{Lasts: lasts, ExitCode: 7})
	r.eventually("the task to start", func() bool { return r.starts(allocation) > 0 })
	r.Crash()
	time.Sleep(2 * lasts) // If the task is slower still, it is adopted, with the same result.
	r.Lead()
	if tasks := r.Await(allocation.Id, failed).Tasks; len(tasks) != 1 || tasks[0].ExitCode != 7 {
		r.t.Errorf("want exit code 7, got %v", tasks)
	}
	r.expectStarts(allocation, 1)
}

func ordersLostInTheGap(r *Rig) {
	r.Lead()
	wanted, unwanted := r.place(brief), r.place(brief)
	r.Crash()
	r.Stop(unwanted.Id)
	unwanted.Job = nil
	r.Lead()
	r.Await(wanted.Id, succeeded)
	r.Await(unwanted.Id, withdrawn)
	r.expectStarts(wanted, 1)
	r.expectStarts(unwanted, 0)
}

// doom sets what becomes of the current leader's reports.
func (r *Rig) doom(decide func(*allocator.Report) fate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leader.fate = decide
}

func unacknowledgedResult(r *Rig) {
	r.Lead()
	r.doom(func(report *allocator.Report) fate {
		if slices.ContainsFunc(report.Statuses, func(s *allocator.Status) bool { return s.State.Final() }) {
			return crashBeforeCommit
		}
		return acknowledged
	})
	allocation := r.run(Behavior{Lasts: brief.Lasts, ExitCode: 5})
	_ = r.Failure()
	r.Lead()
	r.Await(allocation.Id, failed)
	r.expectStarts(allocation, 1)
}

// crashAtEachReport loses an allocation's first status, then its second, and so
// on; and the same with only the acknowledgements.
func crashAtEachReport(r *Rig) {
	r.Lead()
	for _, crash := range []fate{crashBeforeCommit, crashAfterCommit} {
		for nth, last := 1, false; !last; nth++ {
			allocation := r.place(Behavior{Lasts: 200 * time.Millisecond})
			seen := 0
			r.doom(func(report *allocator.Report) fate {
				for _, status := range report.Statuses {
					if status.AllocationId != allocation.Id {
						continue
					}
					if seen++; seen == nth || status.State.Final() {
						last = status.State.Final()
						return crash
					}
				}
				return acknowledged
			})
			r.Start(allocation)
			_ = r.Failure()
			r.Lead()
			if r.Outcome(allocation.Id).State == withdrawn {
				r.expectStarts(allocation, 0)
			} else {
				r.Await(allocation.Id, succeeded)
				r.expectStarts(allocation, 1)
			}
		}
	}
}

// forget takes an allocation out of the committed state, as a restore does.
func (r *Rig) forget(allocation *allocator.Allocation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.live, allocation.Id)
}

// deposedLeader thaws a leader with orders in hand, after the next one has taken
// over. Its plugin is told nothing, though its reports fail.
func deposedLeader(r *Rig) {
	r.Lead()
	old := r.leader
	defer old.end()
	unknown, taken := r.place(brief), r.place(brief)
	r.forget(unknown)
	r.elect()
	r.Await(taken.Id, succeeded)
	old.send(&allocator.Order{Start: []*allocator.Allocation{unknown, taken}})
	r.settle()
	r.expectStarts(unknown, 0)
	r.expectStarts(taken, 1)
}

// lateLeader launches the plugin of a leader from before a restore, whose term
// is higher but whose epoch is lower.
func lateLeader(r *Rig) {
	r.Handover.Fence.Epoch = 2
	r.Lead()
	allocation := r.place(brief)
	swap := func(fence *allocator.Fence) *allocator.Fence {
		r.mu.Lock()
		defer r.mu.Unlock()
		fence, r.Handover.Fence = r.Handover.Fence, fence
		return fence
	}
	current := swap(&allocator.Fence{Epoch: 1, Term: 99})
	late := r.launch(false)
	defer late.end()
	swap(current)
	r.forget(allocation)
	r.eventually("the late leader's session to end", late.over)
	r.settle()
	r.expectStarts(allocation, 0)
}

// restore goes back to before three allocations were placed. Their IDs come
// again, and meet their claims.
func restore(r *Rig) {
	r.Lead()
	snapshot := r.handover()
	ended, going, never := r.run(brief), r.run(endless), r.place(brief)
	r.Stop(never.Id)
	r.Await(ended.Id, succeeded)
	r.Await(never.Id, withdrawn)
	r.awaitStart(going)
	r.Crash()

	all := []*allocator.Allocation{ended, going, never}
	r.Handover, r.live = proto.CloneOf(snapshot), map[string]*allocator.LiveAllocation{}
	r.Handover.Fence = &allocator.Fence{Epoch: snapshot.Fence.Epoch + 1}
	r.Lead()
	r.mu.Lock()
	for _, allocation := range all {
		r.live[allocation.Id] = &allocator.LiveAllocation{Allocation: allocation}
	}
	r.mu.Unlock()
	r.Start(all...)
	r.Await(ended.Id, succeeded)
	r.Await(going.Id, running)
	r.Await(never.Id, withdrawn)
	r.settle()
	r.expectStarts(ended, 1)
	r.expectStarts(going, 1)
	r.expectStarts(never, 0)
}
