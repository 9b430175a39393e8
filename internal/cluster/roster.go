package cluster

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// status is what a server tells others of itself. Fields may be added, never changed.
type status struct {
	ID, Name, Address, HTTPAddr, Version string
	Boot                                 string
	ClusterID                            string
	Format                               uint32

	// For forming: bootstrap_expect, and the sorted IDs of the new servers that it knows and that it is pledged to.
	Expect       int
	Sees, Pledge []string
	// Knows lists the addresses of the servers that it knows, new or members.
	Knows []string

	LastTerm, LastIndex, CommitIndex, Epoch uint64
	// LeadsIn is the term of its spell of leadership, or 0.
	LeadsIn uint64
	// LastContact is how long ago it heard from a leader.
	LastContact       time.Duration
	Leaving, Orphaned bool
}

func byID(a, b status) int { return cmp.Compare(a.ID, b.ID) }

// roster holds the latest status of each server that this one has talked to.
type roster struct {
	// forming makes choosing the founders and founding the cluster one step, as other servers see it.
	forming sync.Mutex

	mu    sync.Mutex
	heard map[string]sighting
}

type sighting struct {
	status
	at time.Time
}

func (r *roster) put(s status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.heard == nil {
		r.heard = map[string]sighting{}
	}
	r.heard[s.ID] = sighting{s, time.Now()}
}

func (r *roster) forget(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.heard, id)
}

func (r *roster) get(id string) sighting {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heard[id]
}

// recent returns, by ID, those heard from within the period.
func (r *roster) recent(period time.Duration) []status {
	r.mu.Lock()
	defer r.mu.Unlock()
	var found []status
	for _, s := range r.heard {
		if time.Since(s.at) < period {
			found = append(found, s.status)
		}
	}
	slices.SortFunc(found, byID)
	return found
}

func (r *roster) locate(p peer) peer {
	return peer{ID: p.ID, Address: cmp.Or(r.get(p.ID).Address, p.Address)}
}

// Member is a server of the cluster, as this one sees it.
type Member struct {
	ID, Name string
	// Address is the raft port's.
	Address, HTTPAddr string
	Version           string
	// Format is the newest data format that it reads, or 0 if it has not been heard from.
	Format               uint32
	Voter, Leader, Alive bool
}

func (m Member) peer() peer { return peer{ID: m.ID, Address: m.Address} }

// Members returns the cluster's servers by name, from this one's own knowledge, so it needs no quorum.
func (n *Node) Members() []Member {
	var members []Member
	for _, server := range n.servers() {
		members = append(members, n.member(server))
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return members
}

// Self returns this server, whether or not it is a member yet.
func (n *Node) Self() Member {
	self := raft.Server{ID: raft.ServerID(n.id), Suffrage: raft.Nonvoter}
	if n.isVoter(n.id) {
		self.Suffrage = raft.Voter
	}
	return n.member(self)
}

func (n *Node) member(server raft.Server) Member {
	id := string(server.ID)
	last := n.roster.get(id)
	if id == n.id {
		last = sighting{n.introduction(), time.Now()}
	}
	return Member{
		ID: id, Name: n.nameOf(id), Address: cmp.Or(last.Address, string(server.Address)), HTTPAddr: last.HTTPAddr,
		Version: last.Version, Format: last.Format,
		Voter: server.Suffrage == raft.Voter, Leader: id == n.leader().ID, Alive: time.Since(last.at) < n.silence(),
	}
}

// silence is how long a server may go unheard and still count as alive.
func (n *Node) silence() time.Duration { return max(4*n.opts.HeartbeatTimeout, 2*time.Second) }

func (n *Node) nameOf(id string) string {
	if id == n.id {
		return cmp.Or(n.opts.Name, id)
	}
	return cmp.Or(n.roster.get(id).Name, id)
}

func (n *Node) servers() []raft.Server { return n.raft.GetConfiguration().Configuration().Servers }

func (n *Node) voters() []peer {
	var voters []peer
	for _, server := range n.servers() {
		if server.Suffrage == raft.Voter {
			voters = append(voters, n.roster.locate(peer{ID: string(server.ID), Address: string(server.Address)}))
		}
	}
	return voters
}

func (n *Node) isVoter(id string) bool {
	return slices.ContainsFunc(n.voters(), func(p peer) bool { return p.ID == id })
}

// introduction is the part of this server's status that never changes.
func (n *Node) introduction() status {
	return status{
		ID: n.id, Name: n.opts.Name, Address: n.address, HTTPAddr: n.opts.HTTPAddr, Version: n.opts.Version,
		Boot: n.boot, Format: n.opts.format, Expect: n.opts.BootstrapExpect,
	}
}
