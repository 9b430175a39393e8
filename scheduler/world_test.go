package scheduler_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
	"github.com/usher/usher/state/resource"
)

const (
	queueName = "default"
	second    = int64(1000)
	minute    = 60 * second
	hour      = 60 * minute
	// epoch is where queue time starts in these tests.
	epoch = 1_800_000_000 * second
)

// world is the thinnest shell around the core: one store, one scheduler, and
// weights that are functions.
type world struct {
	t         testing.TB
	now       int64
	index     uint64
	store     *state.Store
	scheduler *scheduler.Scheduler
	unseen    []*state.Changes
	cancel    func()
	nodes     []scheduler.Node
	rounding  scheduler.Rounding
	// follower and successor are nil unless they stand by.
	follower, successor *standby
	// down holds the weights whose plugins do not answer.
	down map[string]bool
	// custom answers for weights that are not built in.
	custom func(question broker.Question, job *state.Job) broker.Answer
}

func newWorld(t testing.TB, queueBody string, nodes ...scheduler.Node) *world {
	w := &world{t: t, now: epoch, store: state.NewStore(access.Guard), nodes: nodes, down: map[string]bool{}, cancel: func() {}}
	w.configure(queueBody)
	w.elect()
	return w
}

// parseQueue leaves overdue_after and learn_run_times off unless the body sets them, so that each test has only the rules that it names.
func parseQueue(t testing.TB, body string) *state.QueueConfig {
	if !strings.Contains(body, "overdue_after") {
		body += "\noverdue_after = \"0s\""
	}
	if !strings.Contains(body, "learn_run_times") {
		body += "\nlearn_run_times = false"
	}
	queues, err := config.ParseQueues("test.hcl", []byte("queue \"default\" {\n"+body+"\n}"))
	require.NoError(t, err)
	return queues[0]
}

func (w *world) configure(body string) {
	w.must(&state.Command{Format: state.Format, Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: parseQueue(w.t, body)}}})
}

// elect builds the scheduler afresh, as a new leader does.
func (w *world) elect() {
	w.cancel()
	var view *state.View
	w.unseen = nil
	view, w.cancel = w.store.Subscribe(func(changes *state.Changes) { w.unseen = append(w.unseen, changes) })
	w.scheduler = scheduler.New(view, view.Queue(queueName), w.now)
	w.reportNodes()
}

func (w *world) reportNodes() {
	w.scheduler.SetCapacity(scheduler.Capacity{Replace: true, Nodes: w.nodes, Rounding: &w.rounding}, w.now)
}

func (w *world) apply(command *state.Command) (*state.Result, error) {
	w.index++
	command.IssuedAt, command.IssueTime = w.now, w.now*int64(time.Millisecond)
	return w.store.Apply(w.index, command)
}

func (w *world) must(command *state.Command) *state.Result {
	result, err := w.apply(command)
	require.NoError(w.t, err)
	return result
}

func register(id string, spec *state.Spec) *state.Command {
	return &state.Command{Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{Namespace: state.DefaultNamespace, Id: id, Spec: spec}}}
}

func as(owner string, command *state.Command) *state.Command {
	if owner != "" {
		command.Caller = &state.Owner{Name: owner, Admin: true}
	}
	return command
}

func grant(tenant, name string, hours float64) *state.Command {
	amounts := []*state.Amount{{Name: name, Count: state.BudgetUnits(name, hours)}}
	return &state.Command{Action: &state.Command_GrantBudget{GrantBudget: &state.GrantBudget{Queue: queueName, Tenant: tenant, Amounts: amounts}}}
}

// failOver goes on from a snapshot, with a new leader.
func (w *world) failOver() {
	var snapshot bytes.Buffer
	require.NoError(w.t, w.store.View().Save(&snapshot))
	w.store, w.follower, w.successor = state.NewStore(access.Guard), nil, nil
	require.NoError(w.t, w.store.Restore(&snapshot))
	w.elect()
}

func jobKey(id string) *state.JobKey { return &state.JobKey{Namespace: state.DefaultNamespace, Id: id} }

func stop(id string, purge bool) *state.Command {
	return &state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: []*state.JobKey{jobKey(id)}, Purge: purge}}}
}

func hold(id string, held bool) *state.Command {
	return &state.Command{Action: &state.Command_HoldJob{HoldJob: &state.HoldJob{Job: jobKey(id), Held: held}}}
}

func commitOf(plan *state.Plan) *state.Command {
	return &state.Command{Action: &state.Command_Plan{Plan: plan}}
}

func reportOf(updates ...*state.UpdateAllocations_Update) *state.Command {
	return &state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: &state.UpdateAllocations{Queue: queueName, Updates: updates}}}
}

func specOf(tenant string, priority int32, groups ...*state.Group) *state.Spec {
	return &state.Spec{Queue: queueName, Priority: priority, Meta: []*state.Pair{{Key: "team", Value: tenant}}, Groups: groups}
}

func nodeOf(id string, cpu, memory int64) scheduler.Node {
	size := resource.Vector{CPU: cpu, Memory: memory}
	return scheduler.Node{ID: id, Name: id, Total: size, Available: size}
}

// addGPUs names the cards after their model: A100-0, A100-1 and so on.
func addGPUs(node *scheduler.Node, model string, count int, memory string) {
	device := scheduler.Device{Name: "nvidia/gpu/" + model, Attributes: map[string]string{"memory": memory}}
	for i := range count {
		device.IDs = append(device.IDs, fmt.Sprint(model, "-", i))
	}
	node.AddDevices(device, int64(count), 0)
}

func askForGPUs(group *state.Group, name string, count int64) *state.DeviceRequest {
	group.SetSize(group.Size().With(resource.GPU, count))
	group.Devices = append(group.Devices, &state.DeviceRequest{Task: "t", Name: name, Count: count})
	return group.Devices[len(group.Devices)-1]
}

func (w *world) report(id string, status *state.Status) {
	w.must(reportOf(scheduler.Conclude(w.store.View(), id, status, w.now)))
}

func (w *world) end(id string, how state.Allocation_State) { w.report(id, &state.Status{State: how}) }

// catchUp takes the scheduler through the first two steps of a round.
func (w *world) catchUp() {
	for _, changes := range w.unseen {
		w.scheduler.Observe(changes, w.now)
	}
	w.unseen = nil
	score(w.scheduler, w.now, w.answer)
	if w.index%3 == 0 { // They lag.
		w.follower.catchUp(w)
		w.successor.catchUp(w)
	}
}

func score(s *scheduler.Scheduler, now int64, answer func(broker.Question) []broker.Answer) {
	s.SetScope("usage", broker.PerTenant)
	s.SetScope("runtime", broker.PerRunTime)
	for _, question := range append(s.Unscored(now), s.Stale(now)...) {
		s.Answer(question, answer(question))
	}
}

// decide commits plans until there is none, and returns what they placed.
func (w *world) decide() (placed []*state.Allocation) {
	for plan := range w.plans {
		for _, placement := range plan.Placements {
			placed = append(placed, placement.Allocations...)
		}
	}
	return placed
}

// plans yields each once it has been committed, until there is none.
func (w *world) plans(yield func(*state.Plan) bool) {
	for range 100_000 {
		w.catchUp()
		plan := w.scheduler.Plan(w.now)
		if plan == nil {
			return
		}
		require.EqualValues(w.t, len(plan.Placements), w.must(commitOf(plan)).Count, "placements accepted")
		if !yield(plan) {
			return
		}
	}
	w.t.Fatal("the plans never end")
}

func (w *world) snapshot() *scheduler.Snapshot {
	w.catchUp()
	return w.scheduler.Snapshot(w.now)
}

func (w *world) answer(question broker.Question) []broker.Answer {
	if w.down[question.Weight] {
		return nil
	}
	if answers := builtIn(question); answers != nil {
		return answers
	}
	var answers []broker.Answer
	for i := range question.Jobs {
		answers = append(answers, w.custom(question, question.Job(i)))
	}
	return answers
}

// shortness stands in for the runtime plugin's curve.
var shortness = curve.Curve{{X: 10, Y: 1}, {X: 600, Y: 0.5}, {X: 36_000, Y: 0}}

// builtIn answers as the age, usage, runtime and size plugins do.
func builtIn(question broker.Question) (answers []broker.Answer) {
	settings := settingsOf(question.Config, question.Weight)
	if question.Weight == "runtime" {
		return slices.Repeat([]broker.Answer{{Curve: shortness}}, len(question.Tenants))
	}
	for range question.Tenants {
		answers = append(answers, broker.Answer{Curve: curve.Curve{{X: 0, Y: 1}, {X: 1, Y: 0}}})
	}
	for i := range question.Jobs {
		switch job := question.Job(i); question.Weight {
		case "age":
			waited := float64(job.Waited(question.At)) / 1000
			answers = append(answers, broker.Answer{Curve: curve.Curve{{X: -waited}, {X: settings.MaxAge.Seconds() - waited, Y: 1}}})
		case "size":
			answers = append(answers, broker.Answer{Curve: curve.Flat(max(0, 1-float64(job.Spec.Price(question.Prices))/settings.MaxSize))})
		}
	}
	return answers
}

type weightSettings struct {
	MaxAge  time.Duration `hcl:"max_age,optional"`
	MaxSize float64       `hcl:"max_size,optional"`
}

var decoded = map[string]weightSettings{"": {24 * time.Hour, 64000}}

func settingsOf(config *state.QueueConfig, name string) weightSettings {
	body := config.Weights[slices.IndexFunc(config.Weights, func(w *state.Weight) bool { return w.Name == name })].Plugin.Body
	settings, ok := decoded[body]
	if !ok {
		settings = decoded[""]
		if err := (base.Config{Body: []byte(body)}).Decode(&settings); err != nil {
			panic(err)
		}
		decoded[body] = settings
	}
	return settings
}
