package scheduler_test

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// TestScenarios runs the files in testdata, which read as a specification;
// testdata/README.md has their language. After a deliberate change of
// behaviour, rewrite them with: go test ./scheduler -run Scenarios -rewrite
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata/scenarios", func(t *testing.T, path string) {
		s := &scenario{}
		datadriven.RunTest(t, path, func(t *testing.T, step *datadriven.TestData) string {
			s.out.Reset()
			switch step.Cmd {
			case "queue":
				s.world = newWorld(t, step.Input)
				return ""
			case "apply":
				s.configure(step.Input)
			case "do":
				for line := range strings.Lines(step.Input) {
					s.do(parseLine(t, line))
				}
			default:
				t.Fatalf("unknown step %q", step.Cmd)
			}
			s.start()
			return s.out.String()
		})
	})
}

type scenario struct {
	*world
	out strings.Builder
	// inFlight is a plan that has been made and not yet committed.
	inFlight *state.Plan
}

func (s *scenario) printf(format string, args ...any) { fmt.Fprintf(&s.out, format+"\n", args...) }

// line is a verb, its words, and its key=value options.
type line struct {
	t       *testing.T
	verb    string
	words   []string
	options map[string]string
}

func parseLine(t *testing.T, text string) line {
	fields := strings.Fields(text)
	l := line{t: t, verb: fields[0], options: map[string]string{}}
	for _, field := range fields[1:] {
		if key, value, ok := strings.Cut(field, "="); ok {
			l.options[key] = value
		} else {
			l.words = append(l.words, field)
		}
	}
	return l
}

func (l line) has(word string) bool { return slices.Contains(l.words, word) }

func (l line) number(key string, fallback int64) int64 {
	if l.options[key] == "" {
		return fallback
	}
	n, err := strconv.ParseInt(l.options[key], 10, 64)
	require.NoError(l.t, err)
	return n
}

func (l line) duration(text string) int64 {
	d, err := hcltext.ParseDuration(cmp.Or(text, "0s"))
	require.NoError(l.t, err)
	return d.Milliseconds()
}

func (l line) list(key string) []string {
	return strings.FieldsFunc(l.options[key], func(r rune) bool { return r == ',' })
}

// names expands "a1..3" to a1, a2 and a3.
func (l line) names() (names []string) {
	from, to, isRange := strings.Cut(l.words[0], "..")
	if !isRange {
		return l.words[:1]
	}
	stem := strings.TrimRight(from, "0123456789")
	first, _ := strconv.Atoi(from[len(stem):])
	last, _ := strconv.Atoi(to)
	for i := first; i <= last; i++ {
		names = append(names, stem+strconv.Itoa(i))
	}
	return names
}

var endings = map[string]state.Allocation_State{
	"running": state.Allocation_RUNNING, "finish": state.Allocation_SUCCEEDED, "fail": state.Allocation_FAILED,
	"time-out": state.Allocation_TIMED_OUT, "lose": state.Allocation_LOST, "withdraw": state.Allocation_WITHDRAWN,
	"stopped": state.Allocation_STOPPED,
}

func (s *scenario) do(l line) {
	if how, ok := endings[l.verb]; ok {
		for _, name := range l.names() {
			s.endAll(name, how, l)
		}
		return
	}
	switch l.verb {
	case "node", "remove-node":
		s.changeNodes(l)
	case "rounding":
		s.rounding = scheduler.Rounding{Minimum: resource.Vector{Memory: l.number("minimum", 0)}, Step: resource.Vector{Memory: l.number("step", 0)}}
		s.reportNodes()
	case "outage":
		s.scheduler.SetOutage(strings.Join(l.words, " "))
	case "wait":
		s.now += l.duration(l.words[0])
	case "leave":
		for _, a := range liveAllocations(s.store.View()) {
			if a.StopReason != "" && (l.words == nil || l.has(a.JobId)) {
				s.end(a.Id, state.Allocation_STOPPED)
			}
		}
	case "decide":
		s.start()
	case "plan":
		s.catchUp()
		s.inFlight = s.scheduler.Plan(s.now)
	case "commit":
		s.printf("%d of %d placements accepted", s.must(commitOf(s.inFlight)).Count, len(s.inFlight.Placements))
	case "failover":
		s.failOver()
	case "outcomes":
		s.showOutcomes(l.words[0])
	case "plugin":
		if s.down[l.words[0]] = l.has("down"); l.has("up") {
			s.scheduler.Reask(l.words[0])
		}
	case "list", "explain", "expect", "status", "tenants", "history", "ledger", "levels", "notifications":
		s.show(l)
	default:
		if len(l.words) == 0 {
			l.words = []string{""}
		}
		for _, name := range l.names() {
			s.command(l, name)
		}
	}
}

func (s *scenario) command(l line, name string) {
	command := &state.Command{}
	switch l.verb {
	case "submit":
		command = as(l.options["owner"], register(name, l.withTurns(l.spec())))
		command.GetRegisterJob().Held, command.GetRegisterJob().Work = l.has("held"), uint64(l.number("work", 0))
	case "dispatch":
		parent, _, _ := strings.Cut(name, "/")
		dispatch := &state.Dispatch{IdempotencyToken: l.options["token"], Payload: []byte(l.options["payload"]), Batch: l.options["batch"]}
		for _, key := range l.list("meta") {
			dispatch.Meta = append(dispatch.Meta, &state.Pair{Key: key, Value: "x"})
		}
		command.Action = &state.Command_DispatchJob{DispatchJob: &state.DispatchJob{
			Namespace: state.DefaultNamespace, ParentId: parent, Id: name, Dispatch: dispatch, Priority: int32(l.number("priority", 0)),
		}}
	case "launch":
		command.Action = &state.Command_LaunchPeriodic{LaunchPeriodic: &state.LaunchPeriodic{
			Namespace: state.DefaultNamespace, ParentId: name, Force: l.has("force"), LaunchTime: (epoch + l.duration(l.options["for"])) * 1e6,
		}}
	case "stop", "purge":
		command = stop(name, l.verb == "purge")
		command.GetStopJobs().OnlyWaiting = l.has("if-waiting")
	case "retry", "stop-index", "update":
		if command = s.change(l, name); command == nil {
			return
		}
	case "hold", "release":
		command = hold(name, l.verb == "hold")
	case "priority":
		command.Action = &state.Command_SetPriority{SetPriority: &state.SetPriority{Job: jobKey(name), Priority: int32(l.number("to", 0))}}
	case "pause", "resume":
		command.Action = &state.Command_PauseQueue{PauseQueue: &state.PauseQueue{Queue: queueName, Paused: l.verb == "pause"}}
	case "reset":
		command.Action = &state.Command_ResetUsage{ResetUsage: &state.ResetUsage{Queue: queueName, Tenant: name}}
	case "expedite":
		command.Action = &state.Command_ExpediteJob{ExpediteJob: &state.ExpediteJob{Job: jobKey(name), Expedited: !l.has("cancel")}}
	case "drain":
		drain := &state.StartDrain{Queue: queueName, Node: name, StartTime: (s.now + l.duration(l.options["in"])) * 1e6, DurationMs: l.duration(l.options["for"]), Reason: l.options["why"]}
		if deadline := l.options["deadline"]; deadline != "" {
			drain.DeadlineMs = new(l.duration(deadline))
		}
		command.Action = &state.Command_StartDrain{StartDrain: drain}
	case "undrain":
		command.Action = &state.Command_CancelDrain{CancelDrain: &state.CancelDrain{Queue: queueName, Id: s.store.View().Queue(queueName).Drains[0].Id}}
	case "grant":
		command = grant(name, cmp.Or(l.options["of"], resource.Cores), float64(l.number("hours", 0)))
	case "collect":
		command.Action = &state.Command_Collect{Collect: &state.Collect{
			ThresholdMs: l.duration(l.options["after"]), HistoryAgeMs: 30 * 24 * hour, HistorySize: int32(l.number("keep", 100)),
		}}
	default:
		s.t.Fatalf("unknown verb %q", l.verb)
	}
	result, err := s.apply(command)
	if err != nil {
		s.printf("refused: %v", err)
		return
	}
	for _, warning := range result.Warnings {
		s.printf("warning: %s", warning)
	}
	if l.verb == "dispatch" && result.JobId != name {
		s.printf("already dispatched as %s", result.JobId)
	}
}

func (l line) spec() *state.Spec {
	group := &state.Group{
		Name: "main", Count: int32(l.number("count", 1)), CpuMhz: l.number("cpu", 1000), MemoryMb: l.number("memory", 0),
		TimeLimitMs: l.duration(l.options["limit"]), Datacenters: l.list("dc"),
		Restart: l.policy("restart"), Reschedule: l.policy("reschedule"),
	}
	if where := l.list("where"); len(where) > 0 {
		group.Constraints = []*state.Constraint{{Left: "${" + where[0] + "}", Operator: where[1], Right: strings.Join(where[2:], ",")}}
	}
	if group.Cores = l.number("cores", 0); group.Cores > 0 {
		group.CpuMhz = 0
	}
	if count := l.number("gpus", 0); count > 0 {
		request := askForGPUs(group, cmp.Or(l.options["device"], "gpu"), count)
		if least := l.options["gpu-memory"]; least != "" {
			request.Constraints = []*state.Constraint{{Left: "${device.attr.memory}", Operator: ">=", Right: least}}
		}
	}
	group.Pooled = state.Amounts(resource.Vector{}.With("matlab", l.number("matlab", 0)))
	digest := fnv.New64()
	_, _ = fmt.Fprint(digest, group.CpuMhz, group.MemoryMb, l.options["command"])

	spec := specOf(l.options["team"], int32(l.number("priority", 50)), group)
	if l.has("pinned") {
		spec.Meta = append(spec.Meta, &state.Pair{Key: state.MetaPreemptible, Value: "false"})
	}
	spec.Digests = []uint64{digest.Sum64()}
	spec.Gang, spec.MaxRunning = l.has("gang"), int32(l.number("max-running", 0))
	if cpu := l.number("and-cpu", 0); cpu > 0 {
		spec.Groups = append(spec.Groups, &state.Group{Name: "other", Count: 1, CpuMhz: cpu, TimeLimitMs: group.TimeLimitMs})
	}
	for _, id := range l.list("after") {
		spec.Dependencies = append(spec.Dependencies, &state.Dependency{JobId: id})
	}
	for _, id := range l.list("after-any") {
		spec.Dependencies = append(spec.Dependencies, &state.Dependency{JobId: id, AnyOutcome: true})
	}
	if l.has("parameterized") {
		spec.Parameterized = &state.Parameterized{MetaRequired: l.list("requires")}
	}
	if l.has("periodic") {
		spec.Periodic = &state.Periodic{ProhibitOverlap: l.has("no-overlap")}
	}
	return spec
}

// policy reads "attempts,delay,interval" and perhaps one more word.
func (l line) policy(key string) *state.RetryPolicy {
	parts := l.list(key)
	if len(parts) == 0 {
		return nil
	}
	attempts, _ := strconv.Atoi(parts[0])
	policy := &state.RetryPolicy{Attempts: int32(attempts), Unlimited: parts[0] == "unlimited", DelayMs: l.duration(parts[1]), IntervalMs: l.duration(parts[2])}
	if len(parts) > 3 {
		policy.Persist, policy.MaxDelayMs = parts[3] == "delay", minute
		policy.Growth = state.RetryPolicy_Growth(state.RetryPolicy_Growth_value[strings.ToUpper(parts[3])])
	}
	return policy
}

func (s *scenario) changeNodes(l line) {
	for _, name := range l.names() {
		s.nodes = slices.DeleteFunc(s.nodes, func(n scheduler.Node) bool { return n.ID == name })
		if l.verb == "remove-node" {
			s.scheduler.SetCapacity(scheduler.Capacity{Removed: []string{name}}, s.now)
			continue
		}
		node := nodeOf(name, l.number("cpu", 1000), l.number("memory", 4096))
		node.Available.CPU, node.Largest.CPU = l.number("available", node.Total.CPU), l.number("largest", 0)
		node.Class, node.Datacenter, node.Attributes = l.options["class"], l.options["dc"], map[string]string{}
		for key, value := range l.options {
			if strings.Contains(key, ".") {
				node.Attributes[key] = value
			}
		}
		node.CoreMHz = l.number("core", 0)
		for _, cards := range l.list("gpus") {
			fields := strings.Split(cards, ":")
			count, _ := strconv.Atoi(fields[0])
			addGPUs(&node, fields[1], count, fields[2])
		}
		s.nodes = append(s.nodes, node)
		s.scheduler.SetCapacity(scheduler.Capacity{Nodes: []scheduler.Node{node}}, s.now)
	}
}

// endAll reports on a job's live allocations, or on those of one index.
func (s *scenario) endAll(name string, how state.Allocation_State, l line) {
	reported := false
	for allocation := range s.store.View().LiveAllocations(queueName) {
		inGroup := l.options["group"] == "" || l.options["group"] == allocation.Group
		if allocation.JobId == name && inGroup && l.number("index", int64(allocation.Index)) == int64(allocation.Index) {
			status := &state.Status{State: how, Message: strings.Join(l.words[1:], " ")}
			s.report(allocation.Id, status)
			reported = true
		}
	}
	require.True(s.t, reported, "%s has no live allocation", name)
}

func (s *scenario) start() {
	before := s.store.View() // A withdrawn nominee leaves no row.
	for plan := range s.plans {
		for _, id := range plan.Withdrawn {
			s.describeStart("withdraw", before.Allocation(id))
		}
		before = s.store.View()
		s.describeEvictions(plan.Drained)
		for _, id := range plan.Cleared {
			s.describeStart("start", s.store.View().Allocation(id))
		}
		for _, placement := range plan.Placements {
			s.describeEvictions(placement.Victims)
			for _, allocation := range placement.Allocations {
				s.describeStart(map[bool]string{false: "start", true: "nominate"}[allocation.Nomination != nil], allocation)
			}
		}
	}
}

func (s *scenario) describeEvictions(victims []*state.Plan_Victim) {
	for _, victim := range victims {
		a := s.store.View().Allocation(victim.AllocationId)
		s.printf("evict %s[%d] (%s)", a.JobId, a.Index, strings.ToLower(a.Eviction.Rule.String()))
	}
}

func (s *scenario) describeStart(verb string, allocation *state.Allocation) {
	job := s.store.View().JobOf(allocation)
	text := verb + " " + job.Id
	if len(job.Spec.Groups) > 1 {
		text += "." + allocation.Group
	}
	if count, _ := job.Spec.Totals(); count > 1 {
		text += fmt.Sprintf("[%d]", allocation.Index)
	}
	if len(s.nodes) > 1 {
		text += " on " + allocation.NodeId
	}
	if group := job.Spec.Groups[job.Spec.GroupIndex(allocation.Group)]; group.Cores > 0 && group.Devices == nil {
		text += fmt.Sprintf(" with %d MHz", allocation.CpuMhz)
	}
	for _, grant := range allocation.Devices {
		text += " with " + strings.Join(grant.Ids, " ")
	}
	if route := allocation.Choice.Route; route != state.Choice_HEAD {
		text += " (" + strings.ToLower(route.String()) + ")"
	}
	if tries := allocation.Attempts.GetPlacements(); tries > 0 {
		text += fmt.Sprintf(", try %d", tries+1)
	}
	s.printf("%s", text)
}

func (s *scenario) show(l line) {
	view, snapshot := s.store.View(), s.snapshot()
	switch l.verb {
	case "list":
		for position := 1; position <= snapshot.Len(); position++ {
			s.printf("%s", describe(snapshot.Standing(position)))
		}
	case "explain":
		e := snapshot.Explain(view, view.Job(state.DefaultNamespace, l.words[0]))
		when := "no estimate:"
		if e.Latest.StartsAt != state.Never {
			when = "starts in " + elapsed(e.Latest.StartsAt-s.now)
		}
		s.printf("%s\n   %s %s", describe(e.Standing), when, e.Latest.Basis)
		if e.Likely.StartsAt != e.Latest.StartsAt {
			s.printf("   likely in %s %s", elapsed(e.Likely.StartsAt-s.now), e.Likely.Basis)
		}
	case "expect":
		for _, name := range l.words {
			s.printf("%s: %s", name, describeExpectation(view.Expectation(view.Job(state.DefaultNamespace, name), 0)))
		}
	case "status":
		for _, name := range l.words {
			s.printf("%s: %s", name, describeJob(view, view.Job(state.DefaultNamespace, name)))
		}
	case "tenants":
		for tenant := range view.Tenants(queueName) {
			s.printf("%s: usage %.0f, %d running, %d queued", tenant.Name, tenant.Usage(snapshot.Queue.Config, s.now), tenant.Running, tenant.Queued)
		}
	case "ledger":
		for _, line := range ledgerOf(view, s.now) {
			s.printf("%v %s: %g core-hours, %g GPU-hours, %d jobs", line.day, strings.TrimSuffix(line.tenant+"/"+line.owner, "/"),
				state.BudgetHours(resource.Cores, line.millicoreMs), state.BudgetHours(resource.GPU, line.gpuMs), line.jobs)
		}
	case "notifications":
		for n := range view.Notifications(l.words[0]) {
			s.printf("%s of %s: %s", n.Event, n.Tenant, n.Text)
		}
	case "levels":
		for _, level := range snapshot.Explain(view, view.Job(state.DefaultNamespace, l.words[0])).Score.Terms[0].Levels {
			s.printf("%s: share %.2f, excess %.2f, factor %.2f", cmp.Or(level.Owner, level.Name), level.Share, level.Excess, level.Factor)
		}
	case "history":
		for _, record := range view.History(state.HistoryQuery{}) {
			s.printf("%s of %s %s; placed as %s with score %.4g after %s", record.JobId, record.Tenant, record.Outcome.Phrase(),
				strings.ToLower(record.Choice.GetRoute().String()), record.Choice.GetScore(), elapsed(record.Choice.GetWaitedMs()))
		}
	}
}

func describeExpectation(e state.Expectation) string {
	if e.RunMs == state.Never {
		return "unknown"
	} else if e.Runs == nil {
		return elapsed(e.RunMs) + ", its limit"
	}
	text := fmt.Sprintf("%s, by %s from", elapsed(e.RunMs), strings.ToLower(e.Likeness.String()))
	for _, run := range e.Runs {
		text += " " + elapsed(run)
	}
	return text
}

func elapsed(ms int64) string { return hcltext.FormatDuration(time.Duration(ms) * time.Millisecond) }

func describe(standing scheduler.Standing) string {
	text := fmt.Sprintf("%d. %s %d", standing.Position, standing.Job.Id, standing.Score.Base)
	for _, term := range standing.Score.Terms {
		text += fmt.Sprintf(" %+.2f %s", term.Weight*term.Factor+0, term.Name)
		if term.Assumed {
			text += "?"
		}
	}
	if len(standing.Score.Terms) > 0 {
		text += fmt.Sprintf(" = %.2f", standing.Score.Total)
	}
	return text + ": " + standing.Reason
}

func describeJob(view *state.View, job *state.Job) string {
	switch {
	case job == nil:
		return "gone"
	case job.IsParent():
		return fmt.Sprintf("children: %d pending, %d running, %d dead", job.Children.Pending, job.Children.Running, job.Children.Dead)
	case job.Finished() && job.Failure.GetMessage() != "":
		return job.Outcome.Phrase() + ": " + job.Failure.Message
	case job.Finished():
		return job.Outcome.Phrase()
	}
	text := job.Status()
	for allocation := range view.JobAllocations(job) {
		if allocation.Live() && allocation.StopReason != "" {
			text += fmt.Sprintf("; stopping [%d] as %s", allocation.Index, allocation.StopReason)
		}
	}
	return text
}
