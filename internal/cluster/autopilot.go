package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	autopilot "github.com/hashicorp/raft-autopilot"

	"github.com/usher/usher/internal/lib/ctxtime"
)

// admission is the leader's part in membership: it lets servers in, and has autopilot promote and remove them.
type admission struct{ node *Node }

// manageMembers is the leader's part: it admits the servers that have said
// hello, while autopilot gives votes to stable ones and clears dead ones.
func (ad *admission) manageMembers(ctx context.Context) {
	interval := min(ad.node.opts.HeartbeatTimeout, ad.node.opts.ServerStabilizationTime, time.Second)
	pilot := autopilot.New(boundedRaft{ad.node.raft, ad.node, ctx}, pilotView{ad.node, ctx, time.Now()},
		autopilot.WithPromoter(new(strictPromoter)), autopilot.WithLogger(ad.node.logger),
		autopilot.WithUpdateInterval(interval), autopilot.WithReconcileInterval(interval))
	pilot.Start(ctx)
	defer func() { <-pilot.Stop() }()

	for ok := true; ok; ok = ctxtime.Sleep(ctx, interval/2) {
		for _, server := range append(ad.node.roster.recent(ad.node.silence()), ad.node.discovery.status()) {
			if !ad.awaitsAdmission(server) {
				continue
			}
			if err := ad.admit(ctx, pilot, server); err != nil && ctx.Err() == nil {
				ad.node.reminders.warn("a server cannot be admitted", "name", server.Name, "address", server.Address, "cause", err)
			}
		}
	}
}

// awaitsAdmission is true of a new server, and of a member that has moved.
func (ad *admission) awaitsAdmission(server status) bool {
	return server.ClusterID == ad.node.disk.dir.get().ClusterID && !server.Leaving && !slices.ContainsFunc(ad.node.servers(), func(s raft.Server) bool {
		return string(s.ID) == server.ID && string(s.Address) == server.Address
	})
}

func (ad *admission) admit(ctx context.Context, pilot *autopilot.Autopilot, server status) error {
	if server.ID != ad.node.id {
		// Its own call shows only that it can reach the leader, and may be older than its removal.
		if now, err := ad.node.discovery.hello(ctx, server.Address); err != nil || now.ID != server.ID {
			return err
		}
		ad.node.logger.Info("admitting a server", "name", server.Name, "address", server.Address)
	}
	return pilot.AddServer(&autopilot.Server{ID: raft.ServerID(server.ID), Name: server.Name, Address: raft.ServerAddress(server.Address)})
}

// strictPromoter always waits for stability. The stock one waives the wait early in a leader's term.
type strictPromoter struct{ autopilot.StablePromoter }

func (*strictPromoter) CalculatePromotionsAndDemotions(config *autopilot.Config, cluster *autopilot.State) autopilot.RaftChanges {
	var changes autopilot.RaftChanges
	for id, server := range cluster.Servers {
		if server.State == autopilot.RaftNonVoter && server.Health.IsStable(time.Now(), config.ServerStabilizationTime) {
			changes.Promotions = append(changes.Promotions, id)
		}
	}
	return changes
}

// pilotView answers autopilot's questions from the roster.
type pilotView struct {
	node *Node
	ctx  context.Context
	// since is when the spell began. Nobody has been silent towards this leader for longer.
	since time.Time
}

func (v pilotView) AutopilotConfig() *autopilot.Config {
	opts := v.node.opts
	return &autopilot.Config{
		CleanupDeadServers:      true,
		LastContactThreshold:    opts.HeartbeatTimeout,
		ServerStabilizationTime: opts.ServerStabilizationTime,
		// A status is up to a second old, and a busy leader writes this many entries in that time.
		MaxTrailingLogs: 32768,
		// A dead server stays until another can take its place.
		MinQuorum: uint(max(opts.BootstrapExpect, 3)),
	}
}

func (v pilotView) KnownServers() map[raft.ServerID]*autopilot.Server {
	known := map[raft.ServerID]*autopilot.Server{}
	for _, member := range v.node.Members() {
		server := &autopilot.Server{
			ID: raft.ServerID(member.ID), Name: member.Name, Address: raft.ServerAddress(member.Address),
			Version: member.Version, IsLeader: member.Leader, NodeType: autopilot.NodeVoter, NodeStatus: autopilot.NodeAlive,
		}
		if silent := min(time.Since(v.node.roster.get(member.ID).at), time.Since(v.since)); !member.Alive && silent > v.node.opts.DeadServerThreshold {
			server.NodeStatus = autopilot.NodeFailed
		}
		known[server.ID] = server
	}
	return known
}

func (v pilotView) FetchServerStats(_ context.Context, servers map[raft.ServerID]*autopilot.Server) map[raft.ServerID]*autopilot.ServerStats {
	stats := map[raft.ServerID]*autopilot.ServerStats{}
	for id := range servers {
		stats[id] = &autopilot.ServerStats{LastContact: -1}
	}
	for _, s := range append(v.node.roster.recent(v.node.silence()), v.node.discovery.status()) {
		stats[raft.ServerID(s.ID)] = &autopilot.ServerStats{LastContact: s.LastContact, LastTerm: s.LastTerm, LastIndex: s.LastIndex}
	}
	return stats
}

func (v pilotView) RemoveFailedServer(server *autopilot.Server) {
	if err := v.node.await(v.ctx, v.node.raft.RemoveServer(server.ID, 0, applyTimeout)); err == nil {
		v.node.logger.Info("removed a dead server", "name", server.Name, "address", server.Address)
	}
}

func (pilotView) NotifyState(*autopilot.State) {}

// boundedRaft ends autopilot's waits with the spell. It would otherwise wait for ever on a change caught by a shutdown.
type boundedRaft struct {
	*raft.Raft
	node *Node
	ctx  context.Context
}

func (r boundedRaft) AddVoter(id raft.ServerID, address raft.ServerAddress, index uint64, _ time.Duration) raft.IndexFuture {
	return boundedFuture{r.Raft.AddVoter(id, address, index, applyTimeout), r}
}

func (r boundedRaft) AddNonvoter(id raft.ServerID, address raft.ServerAddress, index uint64, _ time.Duration) raft.IndexFuture {
	return boundedFuture{r.Raft.AddNonvoter(id, address, index, applyTimeout), r}
}

func (r boundedRaft) RemoveServer(id raft.ServerID, index uint64, _ time.Duration) raft.IndexFuture {
	return boundedFuture{r.Raft.RemoveServer(id, index, applyTimeout), r}
}

type boundedFuture struct {
	raft.IndexFuture
	raft boundedRaft
}

func (f boundedFuture) Error() error { return f.raft.node.await(f.raft.ctx, f.IndexFuture) }
