package conformance

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
)

// Rig stands in for an usher cluster with one queue, for the suite and for an
// allocator's own tests. Its methods fail the test if something goes wrong.
type Rig struct {
	// Handover is what each leader's handover starts from.
	Handover *allocator.Handover

	t      testing.TB
	engine Engine
	notes  string

	mu      sync.Mutex
	changed chan struct{} // Closed and replaced at each commit.
	leader  *leader       // The only one whose reports are committed.
	// live is what has been committed of each allocation, ended ones too.
	live  map[string]*allocator.LiveAllocation
	order []string
}

// NewRig returns a cluster with no leader yet. At the end of the test it stops
// whatever still runs.
func NewRig(t testing.TB, engine Engine) *Rig {
	engine.Patience = cmp.Or(engine.Patience, time.Minute)
	r := &Rig{
		t: t, engine: engine, notes: t.TempDir(), changed: make(chan struct{}), live: map[string]*allocator.LiveAllocation{},
		Handover: &allocator.Handover{
			Fence: &allocator.Fence{Epoch: 1, Term: 1}, ClusterId: uuid.NewString(), Queue: "default", DefaultWorkDir: t.TempDir(),
			ClaimRetention: durationpb.New(time.Hour), LogRetention: durationpb.New(time.Hour),
		},
	}
	workDir := r.Handover.DefaultWorkDir
	t.Cleanup(func() {
		// What outlives the allocator may be tidying up there still.
		r.eventually("the work folder to be removed", func() bool { return os.RemoveAll(workDir) == nil })
	})
	t.Cleanup(r.Crash)
	t.Cleanup(r.stopAll)
	return r
}

func (r *Rig) stopAll() {
	var ids []string
	for _, live := range r.handover().Live {
		ids = append(ids, live.Allocation.Id)
	}
	if len(ids) == 0 {
		return
	}
	r.Stop(ids...)
	if r.leader == nil || r.leader.over() {
		r.Lead()
	}
	for _, id := range ids {
		r.Outcome(id)
	}
}

// Lead ends the current leader, starts the next, and waits until its allocator
// has reconciled or has reported an outage, which it returns.
func (r *Rig) Lead() (outage string) {
	r.t.Helper()
	r.Crash()
	return r.elect()
}

// elect leaves the last leader's allocator running.
func (r *Rig) elect() (outage string) {
	r.t.Helper()
	r.mu.Lock()
	r.Handover.Fence.Term++
	r.mu.Unlock()
	l := r.launch(true)
	r.await("the first capacity", func() bool {
		outage = l.outage
		return l.reconciled || outage != ""
	})
	return outage
}

// Crash ends the current leader and its allocator, if there is one.
func (r *Rig) Crash() {
	r.mu.Lock()
	l := r.leader
	r.leader = nil
	r.mu.Unlock()
	if l != nil {
		l.end()
	}
}

func (r *Rig) handover() *allocator.Handover {
	r.mu.Lock()
	defer r.mu.Unlock()
	handover := proto.CloneOf(r.Handover)
	for _, id := range r.order {
		if live := r.live[id]; live != nil && !live.Status.GetState().Final() {
			handover.Live = append(handover.Live, proto.CloneOf(live))
		}
	}
	return handover
}

// Place commits an allocation of a new job with these tasks, and orders nothing.
// It goes on the first node, whose devices it is granted by name.
// It may be changed until it is started or handed over.
func (r *Rig) Place(tasks ...*nomad.Task) *allocator.Allocation {
	r.t.Helper()
	id := uuid.NewString()
	job := nomad.NewBatchJob("job-"+id[:13], "job-"+id[:13], "global", 50)
	job.AddDatacenter("*").AddTaskGroup(&nomad.TaskGroup{Name: new("group"), Tasks: tasks})
	for _, task := range tasks {
		task.Resources = cmp.Or(task.Resources, &nomad.Resources{CPU: new(20), MemoryMB: new(32)})
	}
	job.Canonicalize()
	encoded, err := json.Marshal(job)
	if err != nil {
		r.t.Fatalf("encoding a job: %v", err)
	}
	allocation := &allocator.Allocation{
		Id: id, Namespace: "default", JobId: *job.ID, Group: "group", Job: encoded,
		StartBy: timestamppb.New(time.Now().Add(10 * time.Minute)),
	}
	var node *allocator.Node
	if nodes := r.Nodes(); len(nodes) > 0 {
		node, allocation.NodeId = nodes[0], nodes[0].Id
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live[id] = &allocator.LiveAllocation{Allocation: allocation}
	r.order = append(r.order, id)
	r.measure(allocation, tasks, node)
	return allocation
}

// Start orders the current leader's allocator to start placed allocations.
func (r *Rig) Start(allocations ...*allocator.Allocation) {
	r.leader.send(&allocator.Order{Start: allocations})
}

// Stop commits a stop, and orders it if there is a leader.
func (r *Rig) Stop(ids ...string) {
	r.mu.Lock()
	for _, id := range ids {
		r.live[id].Stop = true
	}
	r.mu.Unlock()
	if r.leader != nil {
		r.leader.send(&allocator.Order{Stop: ids})
	}
}

// Preempt commits a stop with a grace, and orders it if there is a leader.
func (r *Rig) Preempt(id string, grace time.Duration) {
	r.mu.Lock()
	r.live[id].Stop, r.live[id].Grace = true, durationpb.New(grace)
	r.mu.Unlock()
	if r.leader != nil {
		r.leader.send(&allocator.Order{Stop: []string{id}, Grace: map[string]*durationpb.Duration{id: durationpb.New(grace)}})
	}
}

// Nodes returns the nodes that the current leader knows, by ID.
func (r *Rig) Nodes() []*allocator.Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leader == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(r.leader.nodes), func(a, b *allocator.Node) int { return cmp.Compare(a.Id, b.Id) })
}

// Outage returns why the current leader's engine takes no work, if it does not.
func (r *Rig) Outage() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leader.outage
}

// Await waits until an allocation is committed as being in a state.
func (r *Rig) Await(id string, want allocator.State) *allocator.Status {
	r.t.Helper()
	var status *allocator.Status
	r.await(want.String(), func() bool {
		status = r.live[id].Status
		return status.GetState() == want || status.GetState().Final()
	})
	if status.GetState() != want {
		r.t.Fatalf("want %s, but the allocation ended as %s: %s", want, status.GetState(), status.GetMessage())
	}
	return status
}

// Outcome waits until an allocation's outcome is committed.
func (r *Rig) Outcome(id string) *allocator.Status {
	r.t.Helper()
	var status *allocator.Status
	r.await("an outcome", func() bool {
		status = r.live[id].Status
		return status.GetState().Final()
	})
	return status
}

// Failure waits until the current session ends by itself, and returns why.
func (r *Rig) Failure() error {
	r.t.Helper()
	l := r.leader
	r.await("the session to end", l.over)
	return l.err
}

// Logs asks the current leader's allocator for output, as the server would.
func (r *Rig) Logs(request *allocator.LogsRequest, out io.Writer) error {
	r.mu.Lock()
	l := r.leader
	request.Details = r.live[request.AllocationId].GetStatus().GetDetails()
	r.mu.Unlock()
	return l.logs(request, out, r.engine.Patience)
}

// await calls done with r.mu held, after each commit.
func (r *Rig) await(what string, done func() bool) {
	r.t.Helper()
	deadline := time.After(r.engine.Patience)
	for {
		r.mu.Lock()
		l, changed := r.leader, r.changed
		over := l == nil || l.over()
		ok := done()
		r.mu.Unlock()
		switch {
		case ok:
			return
		case l == nil:
			r.t.Fatalf("waiting for %s with no leader", what)
		case over:
			r.t.Fatalf("waiting for %s, but the session ended: %v", what, l.err)
		}
		select {
		case <-changed:
		case <-l.done:
		case <-deadline:
			r.t.Fatalf("waited %s for %s (outage: %q)", r.engine.Patience, what, r.Outage())
		}
	}
}

// eventually waits for something that happens at the engine.
func (r *Rig) eventually(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(r.engine.Patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited %s for %s", r.engine.Patience, what)
		}
	}
}
