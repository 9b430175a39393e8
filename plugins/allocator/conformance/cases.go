package conformance

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
)

type testCase struct {
	name       string
	run        func(*Rig)
	needsShell bool
	// asked is set for a case that allocators written before it need not pass.
	asked func(Engine) bool
}

var cases = []testCase{
	{name: "RefusesUnknownSetting", run: refusesUnknownSetting},
	{name: "ReportsCapacity", run: reportsCapacity},
	{name: "ReportsOutcomes", run: reportsOutcomes},
	{name: "RepeatedStart", run: repeatedStart},
	{name: "Stop", run: stop},
	{name: "TimeLimit", run: timeLimit},
	{name: "StartBy", run: startBy},
	{name: "Withdrawal", run: withdrawal},
	{name: "StopRacesStart", run: stopRacesStart},
	{name: "Logs", run: logs, needsShell: true},
	{name: "StopEndsChildren", run: stopEndsChildren, needsShell: true},

	{name: "Adoption", run: adoption},
	{name: "AdoptedTimeLimit", run: adoptedTimeLimit},
	{name: "EndedInTheGap", run: endedInTheGap},
	{name: "OrdersLostInTheGap", run: ordersLostInTheGap},
	{name: "UnacknowledgedResult", run: unacknowledgedResult},
	{name: "CrashAtEachReport", run: crashAtEachReport},
	{name: "DeposedLeader", run: deposedLeader},
	{name: "LateLeader", run: lateLeader},
	{name: "Restore", run: restore},
	{name: "Devices", run: devices},

	{name: "Preemption", run: preemption, needsShell: true, asked: func(e Engine) bool { return e.Preempts }},
	{name: "Gang", run: gang, needsShell: true, asked: func(e Engine) bool { return e.HoldsGangs }},
	{name: "BrokenGang", run: brokenGang, asked: func(e Engine) bool { return e.HoldsGangs }},
}

const (
	running   = allocator.State_STATE_RUNNING
	succeeded = allocator.State_STATE_SUCCEEDED
	failed    = allocator.State_STATE_FAILED
	timedOut  = allocator.State_STATE_TIMED_OUT
	stopped   = allocator.State_STATE_STOPPED
	withdrawn = allocator.State_STATE_WITHDRAWN
)

var (
	brief   = Behavior{Lasts: 10 * time.Millisecond}
	endless = Behavior{Lasts: 10 * time.Minute}
)

func (r *Rig) run(behavior Behavior) *allocator.Allocation {
	allocation := r.place(behavior)
	r.Start(allocation)
	return allocation
}

// awaitStart waits until the task is both reported and seen to run.
func (r *Rig) awaitStart(allocation *allocator.Allocation) {
	r.t.Helper()
	r.Await(allocation.Id, running)
	r.eventually("the task to start", func() bool { return r.starts(allocation) > 0 })
}

// settle runs a task to its end, which gives earlier orders the time to do harm.
func (r *Rig) settle() {
	r.t.Helper()
	r.Await(r.run(Behavior{Lasts: 100 * time.Millisecond}).Id, succeeded)
}

func (r *Rig) expectStarts(allocation *allocator.Allocation, want int) {
	r.t.Helper()
	if got := r.starts(allocation); got != want {
		r.t.Fatalf("the task started %d times, want %d", got, want)
	}
}

func refusesUnknownSetting(r *Rig) {
	client, unplug := r.serve()
	defer unplug()
	_, err := client.Configure(context.Background(), config("\nno_such_setting = 1\n"+r.engine.Config))
	if err == nil || !strings.Contains(err.Error(), "conformance.hcl:2") {
		r.t.Fatalf("want an error that points at conformance.hcl:2, got %v", err)
	}
}

func reportsCapacity(r *Rig) {
	r.Lead()
	r.await("a node", func() bool { return len(r.leader.nodes) > 0 })
	capabilities, nodes := r.leader.capabilities, r.Nodes()
	if len(capabilities.Drivers) == 0 {
		r.t.Errorf("the allocator declares no driver")
	}
	if !capabilities.ChoosesNodes && len(nodes) != 1 {
		r.t.Errorf("an allocator that chooses no nodes is one pool, but it reported %d nodes", len(nodes))
	}
	for _, node := range nodes {
		total, available := node.Total, node.Available
		if node.Id == "" || total.GetCpuMhz() <= 0 || total.GetMemoryMb() <= 0 || available == nil ||
			available.CpuMhz > total.CpuMhz || available.MemoryMb > total.MemoryMb {
			r.t.Errorf("a node needs an ID, a total, and no more than that available: %v", node)
		}
		r.checkDevices(node)
	}
}

func reportsOutcomes(r *Rig) {
	r.Lead()
	good, bad := r.run(brief), r.run(Behavior{Lasts: brief.Lasts, ExitCode: 3})
	r.Await(good.Id, succeeded)
	tasks := r.Await(bad.Id, failed).Tasks
	if len(tasks) != 1 || tasks[0].ExitCode != 3 || tasks[0].StartedAt == nil || tasks[0].FinishedAt == nil {
		r.t.Fatalf("want one task with exit code 3 and both its times, got %v", tasks)
	}
	r.settle()
	r.expectStarts(good, 1)
	r.expectStarts(bad, 1) // Retrying is usher's job.
}

func repeatedStart(r *Rig) {
	r.Lead()
	long, short := r.place(endless), r.place(brief)
	r.Start(long, long, short)
	r.awaitStart(long)
	r.Await(short.Id, succeeded)
	r.Start(long, short)
	r.settle()
	r.expectStarts(long, 1)
	r.expectStarts(short, 1)
}

func stop(r *Rig) {
	r.Lead()
	allocation := r.run(endless)
	r.awaitStart(allocation)
	r.Stop(allocation.Id, allocation.Id)
	r.Await(allocation.Id, stopped)
	r.Stop(allocation.Id)
	r.settle()
}

func timeLimit(r *Rig) {
	const limit = 500 * time.Millisecond
	r.Lead()
	hung, quick := r.place(endless), r.place(brief)
	hung.TimeLimit, quick.TimeLimit = durationpb.New(limit), durationpb.New(endless.Lasts)
	ordered := time.Now()
	r.Start(hung, quick)
	r.Await(hung.Id, timedOut)
	if took := time.Since(ordered); took < limit {
		r.t.Errorf("a task with a limit of %s timed out after %s", limit, took)
	}
	r.Await(quick.Id, succeeded)
}

func startBy(r *Rig) {
	r.Lead()
	late := r.place(brief)
	late.StartBy = timestamppb.New(time.Now().Add(-time.Second))
	r.Start(late)
	if r.Await(late.Id, withdrawn).Message == "" {
		r.t.Errorf("a withdrawal needs a reason")
	}
	r.settle()
	r.expectStarts(late, 0)
}

func withdrawal(r *Rig) {
	r.Lead()
	allocation := r.place(brief)
	r.Stop(allocation.Id)
	r.Await(allocation.Id, withdrawn)
	r.Start(allocation)
	r.settle()
	r.expectStarts(allocation, 0)
}

func stopRacesStart(r *Rig) {
	r.Lead()
	var allocations []*allocator.Allocation
	for i := range 6 {
		allocations = append(allocations, r.run(endless))
		time.Sleep(time.Duration(i*i) * time.Millisecond)
		r.Stop(allocations[i].Id)
	}
	r.settle()
	for _, allocation := range allocations {
		if state := r.Outcome(allocation.Id).State; state == withdrawn {
			r.expectStarts(allocation, 0)
		} else if state != stopped {
			r.t.Errorf("want it stopped or withdrawn, got %s", state)
		}
	}
}

func logs(r *Rig) {
	r.Lead()
	allocation := r.Place(r.shell(`printf first; printf oops >&2; until [ -e "$1/go" ]; do sleep 0.05; done; printf ' second'`))
	r.Start(allocation)
	r.awaitStart(allocation)
	expect := func(request *allocator.LogsRequest, want string, onWrite func()) {
		r.t.Helper()
		request.AllocationId, request.Task = allocation.Id, "main"
		out := &watchedBuffer{onWrite: onWrite}
		if err := r.Logs(request, out); err != nil || string(out.data) != want {
			r.t.Fatalf("logs for {%v}: got %q and error %v, want %q", request, out.data, err, want)
		}
	}
	// The task goes on only once its first words have been seen.
	expect(&allocator.LogsRequest{Follow: true}, "first second", func() { _ = os.WriteFile(filepath.Join(r.notes, "go"), nil, 0o600) })
	r.Await(allocation.Id, succeeded)
	r.Lead()
	expect(&allocator.LogsRequest{}, "first second", nil)
	expect(&allocator.LogsRequest{Follow: true}, "first second", nil)
	expect(&allocator.LogsRequest{Stderr: true}, "oops", nil)
	expect(&allocator.LogsRequest{Offset: 6}, "second", nil)
	expect(&allocator.LogsRequest{Offset: 3, FromEnd: true}, "ond", nil)
	expect(&allocator.LogsRequest{Offset: 100, FromEnd: true}, "first second", nil)
}

type watchedBuffer struct {
	data    []byte
	onWrite func()
}

func (b *watchedBuffer) Write(data []byte) (int, error) {
	b.data = append(b.data, data...)
	if b.onWrite != nil {
		b.onWrite()
	}
	return len(data), nil
}

func stopEndsChildren(r *Rig) {
	r.Lead()
	// The child's heart beats for as long as it lives and the suite's folder exists.
	allocation := r.Place(r.shell(`(while echo >> "$1/beats"; do sleep 0.02; done) & wait`))
	beats := func() int {
		content, _ := os.ReadFile(filepath.Join(r.notes, "beats"))
		return len(content)
	}
	r.Start(allocation)
	r.eventually("the child to start", func() bool { return beats() > 0 })
	r.Stop(allocation.Id)
	r.Await(allocation.Id, stopped)
	r.eventually("the child to end", func() bool {
		before := beats()
		r.settle()
		return beats() == before
	})
}
