package cluster

import (
	"context"
	"errors"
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

// joinOrForm joins the cluster of any server that has one. Failing that, it takes the next step towards forming one.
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
	newcomers, self := d.newcomers(), d.node.introduction()
	self.Sees, self.Pledge = idsOf(newcomers), d.node.disk.dir.get().Pledge
	if err := mayPledge(self, answers, d.node.opts.RetryJoin); err != nil {
		return err
	}
	if !slices.Equal(self.Pledge, self.Sees) {
		self.Pledge = self.Sees
		if err := d.node.disk.dir.update(func(id *identity) { id.Pledge = self.Pledge }); err != nil {
			return err
		}
	}
	if !mayFound(self, answers) {
		return errors.New("other servers are forming the cluster")
	}
	return d.found(newcomers[:expect])
}

func idsOf(servers []status) []string {
	var ids []string
	for _, server := range servers {
		ids = append(ids, server.ID)
	}
	return ids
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
	return d.node.disk.dir.update(func(id *identity) { id.ClusterID, id.Pledge = clusterID, nil })
}
