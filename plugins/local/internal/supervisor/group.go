package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

const (
	// newsDelay holds back the news that a task runs, so that a short one costs
	// the server one commit instead of two. An outcome is never held back.
	newsDelay = 25 * time.Millisecond
	// poststopGrace is how long poststop tasks may go on after an order to stop.
	poststopGrace = time.Minute

	stoppedEarly = "stopped before it started"
)

// group runs one allocation's tasks through their lifecycle. It belongs to one
// goroutine.
type group struct {
	supervisor *supervisor
	settings   Settings
	allocation *allocator.Allocation
	claim      *workdir.Claim
	held       *holding
	tasks      []*task
	as         RunAs
	site       site
	folder     string // Empty if it got no further than looking for one.
	// unlockDevices is nil if it has taken none.
	unlockDevices func()

	// Each of these is nil when it cannot fire, or has.
	stop, closing      <-chan struct{}
	limit, grace, news <-chan time.Time
	exits              chan exit
	// stopGrace is that of a preemption. It is set before stop closes.
	stopGrace *durationpb.Duration
	// killBy is when that grace ends.
	killBy time.Time
	// timeLimit counts from began.
	began     time.Time
	timeLimit time.Duration

	// state and message are the first cause of an end other than success.
	state   allocator.State
	message string
	// ending bars all but poststop tasks from starting, and cutOff bars those too.
	ending, cutOff bool
}

// run waits for its turn before it starts anything, and then closes next.
func (g *group) run(turn <-chan struct{}, next chan<- struct{}) {
	err := g.prepare()
	g.exits = make(chan exit, len(g.tasks))

	<-turn
	g.admit(err)
	if g.began = time.Now(); !g.ending && g.allocation.GetTimeLimit() != nil {
		g.setLimit(g.allocation.GetTimeLimit())
	}
	g.launch(prestart)
	if !g.running(essential) {
		g.launch(main, poststart)
	}
	close(next)
	g.await(essential)
	g.launch(main, poststart)
	g.await(essential)
	g.signal(anyTask)
	g.await(anyTask)
	g.launch(poststop)
	g.await(anyTask)

	g.decide(allocator.State_STATE_SUCCEEDED, "")
	g.mentionLosses()
	if g.unlockDevices != nil {
		g.unlockDevices()
	}
	if g.as.User != nil {
		touch(g.supervisor.dir.Alloc(g.allocation.GetId())) // Its logs are apart from the folder that is tidied.
	}
	g.supervisor.end(g.claim, g.held, g.status(g.state))
	for _, task := range g.tasks {
		g.supervisor.shortcuts.remove(task.shortcut)
	}
	if g.folder != "" {
		g.site.tidy(g.folder, taskNames(g.tasks), g.as.User)
	}
}

func (g *group) setLimit(limit *durationpb.Duration) {
	g.timeLimit = limit.AsDuration()
	g.limit = time.After(time.Until(g.began.Add(g.timeLimit)))
}

// takeStop gives a preempted task the whole of its grace, and lets nothing outlast that.
func (g *group) takeStop() {
	wait := poststopGrace
	if g.stopGrace != nil {
		wait, g.killBy = g.stopGrace.AsDuration(), time.Now().Add(g.stopGrace.AsDuration())
	}
	g.stop, g.grace = nil, time.After(wait)
}

// prepare settles whom the tasks run as, and where, and writes their files.
func (g *group) prepare() (err error) {
	if g.as, err = runAsOf(g.allocation); err != nil {
		return err
	}
	if g.site, err = g.supervisor.sites.choose(g.as.User); err != nil {
		return err
	}
	g.folder = g.site.folder(g.allocation.GetId())
	if err := g.plan(); err != nil {
		return err
	}
	return g.site.prepare(g.folder, g.tasks, g.as.User)
}

// admit is the last look before the first process starts.
func (g *group) admit(fault error) {
	startBy := g.allocation.GetStartBy()
	switch {
	case closed(g.stop):
		g.decide(allocator.State_STATE_WITHDRAWN, stoppedEarly)
	case closed(g.closing):
		g.decide(allocator.State_STATE_WITHDRAWN, errClosing.Error())
	case startBy != nil && time.Now().After(startBy.AsTime()):
		g.decide(allocator.State_STATE_WITHDRAWN, "it reached this machine after its start_timeout")
	case fault != nil && machineFault(fault):
		g.decide(allocator.State_STATE_WITHDRAWN, fault.Error())
	case fault != nil:
		g.decide(allocator.State_STATE_FAILED, fault.Error())
	default:
		err := g.takeDevices()
		if err == nil {
			return
		}
		g.decide(allocator.State_STATE_WITHDRAWN, err.Error())
	}
	g.ending, g.cutOff = true, true
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// machineFault reports whether the machine, not the job, is to blame.
func machineFault(err error) bool {
	var errno syscall.Errno
	return errors.Is(err, errLookup) || errors.As(err, &errno) && slices.Contains([]syscall.Errno{
		syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN,
	}, errno)
}

func (g *group) decide(state allocator.State, message string) {
	if !g.state.Final() {
		g.state, g.message = state, strings.ToValidUTF8(message, "\uFFFD")
	}
}

// launch starts the tasks of each phase that have not been tried yet.
func (g *group) launch(phases ...phase) {
	changed := false
	for _, phase := range phases {
		for i, task := range g.tasks {
			if task.phase != phase || task.tried || g.cutOff || g.ending && phase != poststop {
				continue
			}
			changed = true
			err := task.start(g, g.supervisor.firstMark(g.claim)+uint64(i))
			if err == nil {
				continue
			}
			state := allocator.State_STATE_FAILED
			if machineFault(err) {
				state = allocator.State_STATE_LOST
			}
			g.fail(task, state)
		}
	}
	if changed {
		g.record()
	}
}

// mentionLosses adds to the outcome what it would hide: a success may have lost work or output.
func (g *group) mentionLosses() {
	for _, task := range g.tasks {
		if task.loss != "" && !strings.Contains(g.message, task.message) {
			g.message = strings.TrimPrefix(fmt.Sprintf("%s; task %q %s", g.message, task.name, task.message), "; ")
			return // One is enough for a line, and each task has its own message.
		}
	}
}

func (g *group) fail(task *task, state allocator.State) {
	g.decide(state, fmt.Sprintf("task %q %s", task.name, task.message))
	if task.phase != poststop {
		g.windDown()
	}
}

// await handles events until none of the chosen tasks runs.
func (g *group) await(chosen func(*task) bool) {
	for g.running(chosen) {
		select {
		case exit := <-g.exits:
			g.exited(exit)
		case <-g.stop:
			g.takeStop()
			if g.running(func(t *task) bool { return essential(t) && t.phase != poststop }) {
				g.decide(allocator.State_STATE_STOPPED, "stopped")
			}
			g.windDown()
		case <-g.grace:
			g.cut(allocator.State_STATE_STOPPED, "stopped")
		case <-g.limit:
			g.cut(allocator.State_STATE_TIMED_OUT, fmt.Sprintf("ran past its time limit of %s", g.timeLimit))
		case limit := <-g.held.limits:
			g.setLimit(limit)
		case <-g.closing:
			g.closing = nil
			g.cut(allocator.State_STATE_LOST, "its supervisor was told to end")
		case <-g.news:
			g.news = nil
			g.supervisor.publish(g.held, g.status(allocator.State_STATE_RUNNING), true)
		}
	}
}

func (g *group) exited(exit exit) {
	task := exit.task
	task.finish(exit)
	switch {
	case task.exitCode != 0 && !task.excused:
		g.fail(task, allocator.State_STATE_FAILED)
	case task.leader:
		g.windDown()
	}
	if g.running(anyTask) {
		g.record()
	}
}

// windDown ends the tasks in order: sidecars follow once these have exited.
func (g *group) windDown() {
	g.ending = true
	g.signal(func(t *task) bool { return essential(t) && t.phase != poststop })
}

// cut ends all tasks at once, so that it takes one kill_timeout at most.
func (g *group) cut(state allocator.State, message string) {
	// With only sidecars left the work is done, and a retry would do it again.
	if slices.ContainsFunc(g.tasks, func(t *task) bool { return essential(t) && (!t.tried || t.process != nil) }) {
		g.decide(state, message)
	}
	g.ending, g.cutOff = true, true
	g.signal(anyTask)
}

func anyTask(*task) bool     { return true }
func essential(t *task) bool { return !t.sidecar }

func (g *group) running(chosen func(*task) bool) bool {
	return slices.ContainsFunc(g.tasks, func(t *task) bool { return t.process != nil && chosen(t) })
}

func (g *group) signal(chosen func(*task) bool) {
	for _, task := range g.tasks {
		if chosen(task) {
			task.stop(g.killBy)
		}
	}
}

// record saves a change at once, and reports it soon.
func (g *group) record() {
	if !g.running(anyTask) {
		return
	}
	record := workdir.Record{Status: g.status(allocator.State_STATE_RUNNING), Devices: g.allocation.GetDevices()}
	for _, task := range g.tasks {
		if task.process != nil {
			record.Processes = append(record.Processes, task.process.ID)
		}
	}
	_ = g.claim.Save(record) // The claim itself stands, and tasks can be found by their marks.
	g.supervisor.publish(g.held, record.Status, false)
	if g.news == nil {
		g.news = time.After(newsDelay)
	}
}

func (g *group) status(state allocator.State) *allocator.Status {
	status := &allocator.Status{AllocationId: g.allocation.GetId(), State: state}
	if state.Final() {
		status.Message = g.message
	}
	for _, task := range g.tasks {
		if task.tried {
			status.Tasks = append(status.Tasks, task.status())
		}
	}
	if len(status.Tasks) > 0 {
		status.Details = map[string]string{"dir": g.folder}
	}
	return status
}
