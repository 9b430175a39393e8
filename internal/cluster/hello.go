package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/pause"
	"github.com/usher/usher/internal/pki"
)

// A hello is an exchange of statuses, and the one call that strangers may
// make. Forming, joining, moving and health all follow from what it says.
const (
	helloPath = "/cluster/hello"
	maxHello  = 64 << 10
)

// introduction is the part of this server's status that never changes.
func (n *Node) introduction() status {
	return status{
		ID: n.id, Name: n.opts.Name, Address: n.address, HTTPAddr: n.opts.HTTPAddr, Version: n.opts.Version,
		Boot: n.boot, Format: n.opts.format, Expect: n.opts.BootstrapExpect,
	}
}

func (n *Node) status() status {
	s := n.introduction()
	n.roster.forming.Lock()
	if s.ClusterID = n.disk.dir.get().ClusterID; s.ClusterID == "" {
		for _, newcomer := range n.newcomers() {
			s.Sees = append(s.Sees, newcomer.ID)
			s.Knows = append(s.Knows, newcomer.Address)
		}
	}
	n.roster.forming.Unlock()
	for _, member := range n.Members() {
		s.Knows = append(s.Knows, member.Address)
	}
	stats := n.raft.Stats()
	for _, key := range []string{"last_log_term", "last_snapshot_term"} {
		term, _ := strconv.ParseUint(stats[key], 10, 64) // Raft printed it.
		s.LastTerm = max(s.LastTerm, term)
	}
	s.LastIndex, s.CommitIndex, s.LastContact = n.raft.LastIndex(), n.raft.CommitIndex(), n.LastContact()
	if spell := n.currentSpell(); spell != nil {
		s.LeadsIn = spell.term
	}
	s.Epoch = n.store.View().Header().Epoch
	s.Leaving, s.Orphaned = n.leaving.Load(), n.orphaned.Load()
	return s
}

func (n *Node) serveHello(w http.ResponseWriter, r *http.Request) {
	var caller status
	if err := json.NewDecoder(io.LimitReader(r.Body, maxHello)).Decode(&caller); err != nil {
		http.Error(w, "the hello cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	// A new server joins only a cluster that it went looking for, not one that happens to call.
	if caller.ClusterID == "" || n.disk.dir.get().ClusterID != "" {
		if err := n.meet(caller); err != nil {
			n.reminders.warn("refused a server", "cause", err)
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
	}
	_ = json.NewEncoder(w).Encode(n.status()) // A caller that has gone will call again.
}

// meet records a server's status, unless the server can have no place in this cluster.
func (n *Node) meet(other status) error {
	ours, known := n.disk.dir.get().ClusterID, n.roster.get(other.ID)
	switch format := n.store.View().Header().Format; {
	case other.Boot == n.boot:
		return nil // retry_join may list this server too.
	case other.ID == "" || other.Address == "":
		return errors.New("the hello names no server")
	case ours != "" && other.ClusterID != "" && other.ClusterID != ours:
		return fmt.Errorf("server %q at %s and server %q at %s belong to different clusters: correct retry_join, or empty the data_dir of the one that is to move",
			other.Name, other.Address, n.opts.Name, n.address)
	case other.ID == n.id, known.Boot != other.Boot && known.Address != other.Address && time.Since(known.at) < n.silence():
		return fmt.Errorf("server %q at %s has the ID of another that was running a moment ago: if its data_dir is a copy, empty it", other.Name, other.Address)
	case other.Format < format:
		return fmt.Errorf("server %q at %s reads up to data format %d, and the cluster holds format %d: upgrade it", other.Name, other.Address, other.Format, format)
	}
	n.roster.put(other)
	return nil
}

func (n *Node) hello(ctx context.Context, address string) (status, error) {
	ctx, cancel := context.WithTimeout(ctx, n.silence()/2)
	defer cancel()
	body, err := json.Marshal(n.status())
	if err != nil {
		return status{}, err
	}
	request := n.newPeerRequest(ctx, peer{Address: address}, helloPath, body)
	request.Header["Idempotency-Key"] = nil // Has net/http try again when a kept connection is dead.
	response, err := n.client.Do(request)
	if pki.IsRefusal(err) {
		n.reminders.warn("TLS with the server at "+address+" failed; every server needs tls { rpc = true }, and a current server's certificate from a CA that all trust", "cause", errors.Unwrap(err))
	}
	if err != nil {
		return status{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		err := readRefusal(response)
		n.reminders.warn("the server at "+address+" refused this one; is that a raft port of this cluster?", "answer", err)
		return status{}, err
	}
	var other status
	if err := json.NewDecoder(io.LimitReader(response.Body, maxHello)).Decode(&other); err != nil {
		return status{}, err
	}
	return other, n.meet(other)
}

// greet says hello to all the addresses at once, and returns the other servers that answered.
func (n *Node) greet(ctx context.Context, addresses []string) []status {
	var (
		calls   sync.WaitGroup
		mu      sync.Mutex
		answers []status
	)
	slices.Sort(addresses)
	for _, address := range slices.Compact(addresses) {
		if address == n.address {
			continue
		}
		calls.Go(func() {
			other, err := n.hello(ctx, address)
			mu.Lock()
			defer mu.Unlock()
			if err == nil && other.ID != n.id && !slices.ContainsFunc(answers, func(s status) bool { return s.ID == other.ID }) {
				answers = append(answers, other)
			}
		})
	}
	calls.Wait()
	return answers
}

// greetVoters returns the other voters that answer now.
func (n *Node) greetVoters(ctx context.Context) []status {
	var addresses []string
	for _, voter := range n.voters() {
		addresses = append(addresses, voter.Address)
	}
	return slices.DeleteFunc(n.greet(ctx, addresses), func(s status) bool { return !n.isVoter(s.ID) })
}

// keepInTouch forms or joins a cluster, and then greets its members for as long as the server runs.
func (n *Node) keepInTouch() {
	if !n.findCluster() {
		return
	}
	n.tasks.Go(n.electEarly)
	missing := map[string]bool{}
	for {
		changed := n.changed.wait()
		interval := min(n.opts.HeartbeatTimeout, time.Second)
		var addresses []string
		for _, member := range n.Members() {
			addresses = append(addresses, member.Address)
		}
		if !n.settled() {
			addresses = append(addresses, n.leads()...)
			interval = min(interval, searchInterval)
		}
		epoch := n.store.View().Header().Epoch
		n.checkEpoch(epoch, n.greet(n.ctx, addresses))
		n.reportMissing(missing)
		if !pause.Unless(n.ctx, interval, changed) {
			return
		}
	}
}

// settled reports whether a leader is in touch, and has this server at its present address.
func (n *Node) settled() bool {
	return n.leader().ID != "" && slices.ContainsFunc(n.servers(), func(s raft.Server) bool {
		return string(s.ID) == n.id && string(s.Address) == n.address
	})
}

func (n *Node) reportMissing(missing map[string]bool) {
	for _, member := range n.Members() {
		if !member.Alive && member.Format > 0 && !missing[member.ID] {
			n.logger.Warn("a server does not answer", "name", member.Name, "address", member.Address)
			missing[member.ID] = true
		} else if member.Alive && missing[member.ID] {
			n.logger.Info("a server is back", "name", member.Name, "address", member.Address)
			delete(missing, member.ID)
		}
	}
	if err := n.notLeading(); errors.Is(err, ErrNoQuorum) {
		n.reminders.warn("writes are failing", "cause", err)
	}
}
