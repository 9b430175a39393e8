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

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/pki"
)

// discovery forms or joins a cluster, and keeps the roster of its servers up to date.
type discovery struct{ node *Node }

// A hello is an exchange of statuses, and the one call that strangers may
// make. Forming, joining, moving and health all follow from what it says.
const (
	helloPath = "/cluster/hello"
	maxHello  = 64 << 10
)

func (d *discovery) status() status {
	s := d.node.introduction()
	d.node.roster.forming.Lock()
	if s.ClusterID = d.node.disk.dir.get().ClusterID; s.ClusterID == "" {
		s.Pledge = d.node.disk.dir.get().Pledge
		for _, newcomer := range d.newcomers() {
			s.Sees = append(s.Sees, newcomer.ID)
			s.Knows = append(s.Knows, newcomer.Address)
		}
	}
	d.node.roster.forming.Unlock()
	for _, member := range d.node.Members() {
		s.Knows = append(s.Knows, member.Address)
	}
	stats := d.node.raft.Stats()
	for _, key := range []string{"last_log_term", "last_snapshot_term"} {
		term, _ := strconv.ParseUint(stats[key], 10, 64) // Raft printed it.
		s.LastTerm = max(s.LastTerm, term)
	}
	s.LastIndex, s.CommitIndex, s.LastContact = d.node.raft.LastIndex(), d.node.raft.CommitIndex(), d.node.LastContact()
	if spell := d.node.currentSpell(); spell != nil {
		s.LeadsIn = spell.term
	}
	s.Epoch = d.node.store.View().Header().Epoch
	s.Leaving, s.Orphaned = d.node.operator.leaving.Load(), d.node.failover.orphaned.Load() > 0
	return s
}

func (d *discovery) serveHello(w http.ResponseWriter, r *http.Request) {
	var caller status
	if err := json.NewDecoder(io.LimitReader(r.Body, maxHello)).Decode(&caller); err != nil {
		http.Error(w, "the hello cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	// A new server joins only a cluster that it went looking for, not one that happens to call.
	if caller.ClusterID == "" || d.node.disk.dir.get().ClusterID != "" {
		if err := d.meet(caller); err != nil {
			d.node.reminders.warn("refused a server", "cause", err)
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
	}
	_ = json.NewEncoder(w).Encode(d.status()) // A caller that has gone will call again.
}

// meet records a server's status, unless the server can have no place in this cluster.
func (d *discovery) meet(other status) error {
	ours, known := d.node.disk.dir.get().ClusterID, d.node.roster.get(other.ID)
	switch format := d.node.store.View().Header().Format; {
	case other.Boot == d.node.boot:
		return nil // retry_join may list this server too.
	case other.ID == "" || other.Address == "":
		return errors.New("the hello names no server")
	case ours != "" && other.ClusterID != "" && other.ClusterID != ours:
		return fmt.Errorf("server %q at %s and server %q at %s belong to different clusters: correct retry_join, or empty the data_dir of the one that is to move",
			other.Name, other.Address, d.node.opts.Name, d.node.address)
	case other.ID == d.node.id, known.Boot != other.Boot && known.Address != other.Address && time.Since(known.at) < d.node.silence():
		return fmt.Errorf("server %q at %s has the ID of another that was running a moment ago: if its data_dir is a copy, empty it", other.Name, other.Address)
	case other.Format < format:
		return fmt.Errorf("server %q at %s reads up to data format %d, and the cluster holds format %d: upgrade it", other.Name, other.Address, other.Format, format)
	}
	d.node.roster.put(other)
	return nil
}

func (d *discovery) hello(ctx context.Context, address string) (status, error) {
	ctx, cancel := context.WithTimeout(ctx, d.node.silence()/2)
	defer cancel()
	body, err := json.Marshal(d.status())
	if err != nil {
		return status{}, err
	}
	request := d.node.port.newPeerRequest(ctx, peer{Address: address}, helloPath, body)
	request.Header["Idempotency-Key"] = nil // Has net/http try again when a kept connection is dead.
	response, err := d.node.port.client.Do(request)
	if pki.IsRefusal(err) {
		d.node.reminders.warn("TLS with the server at "+address+" failed; every server needs tls { rpc = true }, and a current server's certificate from a CA that all trust", "cause", errors.Unwrap(err))
	}
	if err != nil {
		return status{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		err := readRefusal(response)
		d.node.reminders.warn("the server at "+address+" refused this one; is that a raft port of this cluster?", "answer", err)
		return status{}, err
	}
	var other status
	if err := json.NewDecoder(io.LimitReader(response.Body, maxHello)).Decode(&other); err != nil {
		return status{}, err
	}
	return other, d.meet(other)
}

// greet says hello to all the addresses at once, and returns the other servers that answered.
func (d *discovery) greet(ctx context.Context, addresses []string) []status {
	var (
		calls   sync.WaitGroup
		mu      sync.Mutex
		answers []status
	)
	slices.Sort(addresses)
	for _, address := range slices.Compact(addresses) {
		if address == d.node.address {
			continue
		}
		calls.Go(func() {
			other, err := d.hello(ctx, address)
			mu.Lock()
			defer mu.Unlock()
			if err == nil && other.ID != d.node.id && !slices.ContainsFunc(answers, func(s status) bool { return s.ID == other.ID }) {
				answers = append(answers, other)
			}
		})
	}
	calls.Wait()
	return answers
}

// greetVoters returns the other voters that answer now. It does not wait for those with the IDs in skip.
func (d *discovery) greetVoters(ctx context.Context, skip ...string) []status {
	var addresses []string
	for _, voter := range d.node.voters() {
		if !slices.Contains(skip, voter.ID) {
			addresses = append(addresses, voter.Address)
		}
	}
	return slices.DeleteFunc(d.greet(ctx, addresses), func(s status) bool { return !d.node.isVoter(s.ID) })
}

// keepInTouch forms or joins a cluster, and then greets its members for as long as the server runs.
func (d *discovery) keepInTouch() {
	if !d.findCluster() {
		return
	}
	d.node.tasks.Go(d.node.failover.electEarly)
	missing := map[string]bool{}
	for {
		changed := d.node.changed.Wait()
		interval := min(d.node.opts.HeartbeatTimeout, time.Second)
		var addresses []string
		for _, member := range d.node.Members() {
			addresses = append(addresses, member.Address)
		}
		if !d.settled() {
			addresses = append(addresses, d.leads()...)
			interval = min(interval, searchInterval)
		}
		epoch := d.node.store.View().Header().Epoch
		d.checkEpoch(epoch, d.greet(d.node.ctx, addresses))
		d.reportMissing(missing)
		d.node.transport.forgetStaleLeader()
		if !ctxtime.SleepUnless(d.node.ctx, interval, changed) {
			return
		}
	}
}

// settled reports whether a leader is in touch, and has this server at its present address.
func (d *discovery) settled() bool {
	return d.node.leader().ID != "" && slices.ContainsFunc(d.node.servers(), func(s raft.Server) bool {
		return string(s.ID) == d.node.id && string(s.Address) == d.node.address
	})
}

func (d *discovery) reportMissing(missing map[string]bool) {
	for _, member := range d.node.Members() {
		if !member.Alive && member.Format > 0 && !missing[member.ID] {
			d.node.logger.Warn("a server does not answer", "name", member.Name, "address", member.Address)
			missing[member.ID] = true
		} else if member.Alive && missing[member.ID] {
			d.node.logger.Info("a server is back", "name", member.Name, "address", member.Address)
			delete(missing, member.ID)
		}
	}
	if err := d.node.notLeading(); errors.Is(err, ErrNoQuorum) {
		d.node.reminders.warn("writes are failing", "cause", err)
	}
}

// checkEpoch halts a server that is left over from a restore which never
// committed. Raft replaces the leader's state before it tells the others, and
// has no way to take that back. before is this server's epoch ahead of the answers.
func (d *discovery) checkEpoch(before uint64, answers []status) {
	for _, other := range answers {
		if other.LeadsIn != 0 && other.LeadsIn == d.node.raft.CurrentTerm() && other.Epoch < before {
			d.node.opts.Halt(fmt.Errorf("this server holds a restored snapshot that the cluster never accepted: empty data_dir %s, start the server again, and repeat the restore", d.node.opts.DataDir))
		}
	}
}
