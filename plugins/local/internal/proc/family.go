package proc

import (
	"maps"
	"os"
	"slices"
	"syscall"
	"time"
)

// ID names a process in a way that a reused pid does not match.
type ID struct {
	Pid int `json:"pid"`
	// Born says when the process started. It is empty if there was none.
	Born string `json:"born"`
}

// process is one row of the machine's process table.
type process struct {
	id                     ID
	parent, group, session int
	mark                   uint64
	zombie                 bool
	details
}

func (id ID) exists() bool { return id.Pid > 1 && id.Born != "" && identify(id.Pid) == id }

// Census finds the processes of tasks. It is good for a moment.
type Census struct {
	// roots has at least the processes that have lost their tie to a task's first.
	roots      []process
	childrenOf func(process) []process
}

func censusOf(all map[int]process) Census {
	children := map[int][]process{}
	for _, row := range all {
		children[row.parent] = append(children[row.parent], row)
	}
	return Census{slices.Collect(maps.Values(all)), func(parent process) []process { return children[parent.id.Pid] }}
}

func (c Census) members(p *Process) (family []process) {
	seen := map[int]bool{0: true, 1: true, os.Getpid(): true} // This process wears a mark as it forks.
	add := func(row process) {
		if !seen[row.id.Pid] {
			seen[row.id.Pid], family = true, append(family, row)
		}
	}
	if first, ok := readProcess(p.ID.Pid); ok && first.id == p.ID {
		add(first)
	}
	for _, root := range c.roots {
		if p.owns(root) {
			add(root)
		}
	}
	for i := 0; i < len(family); i++ {
		for _, child := range c.childrenOf(family[i]) {
			add(child)
		}
	}
	return family
}

func identify(pid int) ID {
	row, _ := readProcess(pid)
	return ID{Pid: pid, Born: row.id.Born}
}

// KillAbandoned kills what a dead supervisor left running: the given
// processes and their sessions, those whose mark is wanted, and the
// descendants of all these.
func KillAbandoned(leaders []ID, wanted func(mark uint64) bool) Dying {
	return dying(killFamilies(func(all map[int]process, candidate process) bool {
		leader, ok := all[candidate.session]
		return wanted(candidate.mark) || ok && slices.Contains(leaders, leader.id)
	}))
}

// Dying is processes that have been killed and still have their files. One in a driver can stay so for long.
type Dying []ID

func dying(killed []process) (left Dying) {
	for _, row := range killed {
		if row.id.holdsFiles() {
			left = append(left, row.id)
		}
	}
	return left
}

func (id ID) holdsFiles() bool {
	row, ok := readProcess(id.Pid)
	return ok && row.id == id && !row.zombie
}

// Wait returns once none has a file open, however long that takes.
func (d Dying) Wait() {
	for pause := time.Millisecond; slices.ContainsFunc(d, ID.holdsFiles); pause = min(2*pause, time.Second) {
		time.Sleep(pause)
	}
}

// killFamilies kills the chosen processes and their descendants. It looks again
// until it finds no new one. A killed process can no longer fork, so there is
// no need to wait for any to go.
func killFamilies(chosen func(all map[int]process, candidate process) bool) (found []process) {
	const rounds = 100 // Only a process that cannot be killed could keep this going.
	self := os.Getpid()
	killed := map[ID]bool{}
	for range rounds {
		all := processTable()
		delete(all, self)
		delete(all, 0)
		delete(all, 1)

		var family []process
		children := map[int][]process{}
		for _, candidate := range all {
			if killed[candidate.id] || chosen(all, candidate) {
				family = append(family, candidate)
			} else {
				children[candidate.parent] = append(children[candidate.parent], candidate)
			}
		}
		before := len(killed)
		for i := 0; i < len(family); i++ {
			id := family[i].id
			family = append(family, children[id.Pid]...)
			if !killed[id] && id.exists() {
				found = append(found, family[i])
				_ = syscall.Kill(id.Pid, syscall.SIGKILL)
			}
			killed[id] = true
		}
		if len(killed) == before {
			break
		}
	}
	return found
}
