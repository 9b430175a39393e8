package proc

import (
	"slices"
	"syscall"
	"time"
)

// Process is a task's first process, which leads a session of its own, and
// stands for all that it starts.
type Process struct {
	ID ID

	reaper *Reaper
	mark   uint64
	user   *syscall.Credential
	// exited is closed when the first process has exited, and doomed when all are to be killed.
	exited, doomed chan struct{}

	// The rest is guarded by reaper.mu.
	status   syscall.WaitStatus
	deadline *time.Timer
	usage    usage
}

// Exit is how a task ended.
type Exit struct {
	// Status is that of the first process.
	Status syscall.WaitStatus
	// Killed counts the processes that outlived the first and had to be killed.
	Killed     int
	CPU        time.Duration
	PeakMemory int64
	// Dying is those of them that Wait gave up on.
	Dying Dying
}

// Stop signals all the processes, and kills those that remain after a timeout.
// It reports whether the first was among them.
func (p *Process) Stop(signal syscall.Signal, timeout time.Duration) (first bool) {
	first = p.signal(signal)
	p.reaper.mu.Lock()
	defer p.reaper.mu.Unlock()
	if p.deadline != nil {
		p.deadline.Stop()
	}
	if p.reaper.tasks[p.mark] == p {
		p.deadline = time.AfterFunc(timeout, p.Kill)
	}
	return first
}

// Kill kills the first process's group at once, and has Wait kill the rest.
func (p *Process) Kill() {
	p.reaper.mu.Lock()
	defer p.reaper.mu.Unlock()
	if !closed(p.doomed) {
		close(p.doomed)
		p.signalGroup(syscall.SIGKILL)
	}
}

func (p *Process) signalGroup(signal syscall.Signal) bool {
	if closed(p.exited) {
		return false
	}
	_ = syscall.Kill(-p.ID.Pid, signal) // It fails only if they have all just exited.
	return true
}

func (p *Process) signal(signal syscall.Signal) (first bool) {
	members := p.reaper.Census().members(p)
	p.reaper.mu.Lock()
	first = p.signalGroup(signal)
	p.reaper.mu.Unlock()
	for _, member := range members {
		if (!first || member.group != p.ID.Pid) && member.id.exists() {
			_ = syscall.Kill(member.id.Pid, signal)
		}
	}
	return first
}

// Wait waits for all the processes. Those that outlive the first get the grace
// to finish, unless Stop has set another deadline.
func (p *Process) Wait(grace time.Duration) Exit {
	<-p.exited
	var exit Exit
	if p.reaper.mayHaveLeftovers(p) {
		killed := p.awaitLeftovers(grace)
		exit.Killed, exit.Dying = len(killed), dying(killed)
	}
	p.reaper.mu.Lock()
	defer p.reaper.mu.Unlock()
	if p.deadline != nil {
		p.deadline.Stop()
	}
	delete(p.reaper.tasks, p.mark)
	exit.Status, exit.CPU, exit.PeakMemory = p.status, p.usage.cpu, p.usage.peakMemory()
	return exit
}

func (p *Process) awaitLeftovers(grace time.Duration) (killed []process) {
	p.reaper.mu.Lock()
	if p.deadline == nil {
		p.deadline = time.AfterFunc(grace, p.Kill)
	}
	p.reaper.mu.Unlock()
	for !closed(p.doomed) {
		left := censusOf(processTable()).members(p)
		if len(left) == 0 {
			return nil
		}
		awaitGone(left, p.doomed)
	}
	left := killFamilies(func(_ map[int]process, candidate process) bool { return p.owns(candidate) })

	// Their memory and their CPU time come back as they go, but one may be stuck in the kernel.
	impatient := make(chan struct{})
	defer time.AfterFunc(2*time.Second, func() { close(impatient) }).Stop()
	awaitGone(left, impatient)
	return slices.DeleteFunc(left, func(row process) bool { return row.zombie })
}

// owns does not recognise a descendant that has both another mark and another session.
func (p *Process) owns(candidate process) bool {
	if p.mark != 0 && candidate.mark == p.mark {
		return true
	} else if candidate.session != p.ID.Pid {
		return false
	}
	// The session's number is free for reuse only once it has no members.
	leader := identify(p.ID.Pid)
	return leader == p.ID || leader.Born == ""
}

func awaitGone(rows []process, giveUp <-chan struct{}) {
	for pause := time.Millisecond; len(rows) > 0; {
		if !rows[0].id.exists() {
			rows = rows[1:]
			continue
		}
		select {
		case <-giveUp:
			return
		case <-time.After(pause):
			pause = min(2*pause, 50*time.Millisecond)
		}
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
