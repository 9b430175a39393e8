package proc

import (
	"os"
	"slices"
	"syscall"
)

// ID names a process in a way that a reused pid does not match.
type ID struct {
	Pid int `json:"pid"`
	// Born says when the process started. It is empty if there was none.
	Born string `json:"born"`
}

// process is one row of the machine's process table.
type process struct {
	id              ID
	parent, session int
	mark            uint64
}

// KillAbandoned kills what a dead supervisor left running: the given
// processes and their sessions, those whose mark is wanted, and the
// descendants of all these.
func KillAbandoned(leaders []ID, wanted func(mark uint64) bool) {
	killFamilies(func(all map[int]process, candidate process) bool {
		leader, ok := all[candidate.session]
		return wanted(candidate.mark) || ok && slices.Contains(leaders, leader.id)
	})
}

// killFamilies kills the chosen processes and their descendants. It looks again
// until it finds no new one. A killed process can no longer fork, so there is
// no need to wait for any to go.
func killFamilies(chosen func(all map[int]process, candidate process) bool) {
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
			if !killed[id] && identify(id.Pid) == id {
				_ = syscall.Kill(id.Pid, syscall.SIGKILL)
			}
			killed[id] = true
		}
		if len(killed) == before {
			return
		}
	}
}
