package appmaster

import (
	"net"
	"slices"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	blacklistFor = 10 * time.Minute
	// maxBlacklisted bounds the checkpoint.
	maxBlacklisted = 64
	// maxMisfires is how many tries in a row may fail to launch before the task is blamed.
	maxMisfires = 3
	// maxSuspects bounds the memory for tasks that have misfired.
	maxSuspects = 10_000
)

// blacklist keeps containers off the hosts that could not run one. The hosts are
// in the checkpoint, since the ResourceManager remembers them for the next leader.
type blacklist struct {
	// told holds the hosts that the ResourceManager has heard of since we registered.
	told map[string]bool
	// misfires has, by origin, the nodes on which a task's latest tries failed to launch.
	misfires map[string][]string
}

func hostOf(node string) string {
	host, _, _ := net.SplitHostPort(node)
	return host
}

func onHost(node string) func(*Blacklisted) bool {
	return func(b *Blacklisted) bool { return hostOf(b.Node) == hostOf(node) }
}

// blacklistRoom leaves half the hosts, so that there is always somewhere to run.
func (m *Master) blacklistRoom() int { return min(m.hosts/2, maxBlacklisted) }

func (m *Master) blame(node string) {
	if m.blacklistRoom() == 0 {
		return
	}
	if i := slices.IndexFunc(m.saved.Blacklist, onHost(node)); i >= 0 {
		node = m.saved.Blacklist[i].Node
		m.saved.Blacklist = slices.Delete(m.saved.Blacklist, i, i+1)
	} else {
		m.outbox.count(metricBlacklisted, 1)
	}
	m.saved.Blacklist = append(m.saved.Blacklist, &Blacklisted{Node: node, UntilMs: m.now.Add(blacklistFor).UnixMilli()})
	m.outbox.checkpoint = true
}

func (m *Master) pardon(node string) {
	if i := slices.IndexFunc(m.saved.Blacklist, onHost(node)); i >= 0 {
		m.saved.Blacklist[i].UntilMs = 0
	}
}

// planBlacklist says what the next heartbeat must change, or returns nil.
func (m *Master) planBlacklist() *protocol.Blacklist {
	change, kept := new(protocol.Blacklist), 0
	for _, b := range slices.Backward(m.saved.Blacklist) {
		// YARN knows a node by its host, unless it is set to include the port.
		names := []string{hostOf(b.Node), b.Node}
		if b.UntilMs <= m.now.UnixMilli() || m.nodesKnown && kept == m.blacklistRoom() {
			b.UntilMs, change.Removals = 0, append(change.Removals, names...)
		} else if kept++; !m.told[b.Node] {
			change.Additions = append(change.Additions, names...)
		}
	}
	if len(change.Additions)+len(change.Removals) == 0 {
		return nil
	}
	return change
}

// blacklistChanged notes that the ResourceManager has made a change.
func (m *Master) blacklistChanged(change *protocol.Blacklist) {
	m.saved.Blacklist = slices.DeleteFunc(m.saved.Blacklist, func(b *Blacklisted) bool {
		if slices.Contains(change.GetAdditions(), b.Node) {
			m.told[b.Node] = true
		}
		removed := slices.Contains(change.GetRemovals(), b.Node)
		if removed {
			delete(m.told, b.Node)
		}
		return removed && b.UntilMs == 0
	})
}

// misfired notes a failure to launch that may be the node's fault or the task's,
// and reports whether it has happened often enough to be the task's.
func (m *Master) misfired(t *task) bool {
	nodes := append(m.misfires[t.origin], t.container.node)
	if len(nodes) < maxMisfires {
		if len(m.misfires) >= maxSuspects {
			clear(m.misfires)
		}
		m.misfires[t.origin] = nodes
		return false
	}
	delete(m.misfires, t.origin)
	for _, node := range nodes {
		m.pardon(node)
	}
	return true
}
