package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/ctxtime"
)

const searchInterval = 100 * time.Millisecond

// findCluster returns true once this server belongs to a cluster, and false if it is closed first.
func (d *discovery) findCluster() bool {
	for started := time.Now(); d.node.disk.dir.get().ClusterID == ""; {
		if err := d.joinOrForm(d.greet(d.node.ctx, d.leads())); err != nil && time.Since(started) > time.Second {
			d.node.reminders.warn("this server is in no cluster yet", "cause", err)
		}
		if d.node.disk.dir.get().ClusterID == "" && !ctxtime.Sleep(d.node.ctx, searchInterval) {
			return false
		}
	}
	return true
}

// leads returns every address where a server of the cluster may be.
func (d *discovery) leads() []string {
	ctx, cancel := context.WithTimeout(d.node.ctx, d.node.silence())
	defer cancel()
	var addresses []string
	for _, entry := range d.node.opts.RetryJoin {
		host, port, _ := net.SplitHostPort(withPort(entry, defaultPort))
		// One name may stand for all the servers.
		found, err := net.DefaultResolver.LookupHost(ctx, host)
		if err != nil {
			d.node.reminders.warn("the retry_join name "+host+" cannot be resolved yet", "cause", err)
		}
		for _, ip := range found {
			addresses = append(addresses, net.JoinHostPort(ip, port))
		}
	}
	for _, other := range d.node.roster.recent(d.node.silence()) {
		addresses = append(append(addresses, other.Address), other.Knows...)
	}
	return addresses
}

// newcomers returns, by ID, this server and the others in no cluster that expect as many as it does.
func (d *discovery) newcomers() []status {
	found := slices.DeleteFunc(d.node.roster.recent(2*d.node.silence()), func(s status) bool {
		return s.ClusterID != "" || s.Expect != d.node.opts.BootstrapExpect
	})
	found = append(found, d.node.introduction())
	slices.SortFunc(found, byID)
	return found
}

// joinOrForm joins the cluster of any server that has one. Failing that, it
// forms one, if every newcomer that it knows says that it knows just the same
// ones. Those who pass that test at once all found the same cluster, and a
// server that hears of more newcomers must ask the founders, who tell it to join.
func (d *discovery) joinOrForm(answers []status) error {
	d.node.roster.forming.Lock()
	defer d.node.roster.forming.Unlock()
	if servers := d.node.servers(); len(servers) > 0 {
		return d.enter(clusterIDOf(servers)) // A crash came between the two writes of found.
	}
	for _, other := range answers {
		if other.ClusterID == "" {
			continue
		}
		everyone := append(d.node.roster.recent(2*d.node.silence()), d.node.introduction())
		slices.SortFunc(everyone, byID)
		if clusterIDOf(asServers(everyone)) == other.ClusterID {
			return d.found(everyone) // Another founder was quicker.
		}
		d.node.logger.Info("joining a cluster", "through", other.Name, "address", other.Address)
		return d.enter(other.ClusterID)
	}
	expect := d.node.opts.BootstrapExpect
	if expect == 0 {
		return errors.New("no server in retry_join has a cluster to join, and without bootstrap_expect this one forms none")
	}
	newcomers := d.newcomers()
	var ids []string
	for _, newcomer := range newcomers {
		ids = append(ids, newcomer.ID)
	}
	agreed := 1
	for _, other := range answers {
		if other.Expect != expect && other.Expect != 0 {
			return fmt.Errorf("bootstrap_expect is %d here and %d on server %q: make them equal", expect, other.Expect, other.Name)
		}
		if slices.Equal(other.Sees, ids) {
			agreed++
		}
	}
	switch {
	case agreed < expect || agreed < len(ids):
		return fmt.Errorf("bootstrap_expect is %d, and %d have met through retry_join %v", expect, len(ids), d.node.opts.RetryJoin)
	case agreed <= len(d.node.opts.RetryJoin)/2:
		return fmt.Errorf("only %d of the %d servers in retry_join have met, and the rest could form another cluster", agreed, len(d.node.opts.RetryJoin))
	case slices.Index(ids, d.node.id) >= expect:
		return errors.New("other servers are forming the cluster")
	}
	return d.found(newcomers[:expect])
}

func asServers(founders []status) []raft.Server {
	var servers []raft.Server
	for _, founder := range founders {
		servers = append(servers, raft.Server{ID: raft.ServerID(founder.ID), Address: raft.ServerAddress(founder.Address)})
	}
	return servers
}

func (d *discovery) found(founders []status) error {
	servers := asServers(founders)
	if err := d.node.await(d.node.ctx, d.node.raft.BootstrapCluster(raft.Configuration{Servers: servers})); err != nil {
		return err
	}
	if len(servers) > 1 {
		d.node.logger.Info("formed a cluster", "servers", len(servers))
	}
	return d.enter(clusterIDOf(servers))
}

// clusterIDOf derives the ID from the founders' own, so that each of them arrives at the same.
func clusterIDOf(founders []raft.Server) string {
	var ids strings.Builder
	for _, founder := range founders {
		ids.WriteString(string(founder.ID))
	}
	return uuid.NewSHA1(uuid.Nil, []byte(ids.String())).String()
}

func (d *discovery) enter(clusterID string) error {
	return d.node.disk.dir.update(func(id *identity) { id.ClusterID = clusterID })
}
