package simtest

import (
	"bytes"
	"context"
	"maps"
	"math"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// checkOrder compares the scores of a leader, after all that it has been through, with those of a new one.
func (s *simulation) checkOrder() {
	var ranking *leader.Ranking
	s.request("rank", func(ctx context.Context, server *leader.Server, _ string) (err error) {
		ranking, err = server.Ranking(ctx, queueName, 0)
		return err
	}, func(err error) {
		if s.must(err); err != nil || !reproducible(ranking) {
			return
		}
		fresh := s.rankAfresh(ranking)
		if fresh == nil {
			return
		}
		got, want := scores(ranking), scores(fresh)
		s.counts["scores compared"] += len(want)
		if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			s.fail(wrongOrder, "the leader has %v, and a new one %v", got, want)
		}
	})
}

// reproducible is false where a new leader rightly differs: it knows of no back-off after a plan
// that failed, and its time starts no earlier than the last entry's.
func reproducible(ranking *leader.Ranking) bool {
	for position := 1; position <= ranking.Len(); position++ {
		if ranking.Standing(position).Cause == broker.BackOff {
			return false
		}
	}
	return ranking.At >= ranking.View.Header().AppliedAt
}

// scores gives 0 for a job that cannot start: under a full quota, its score depends on which sibling was last tried.
func scores(ranking *leader.Ranking) map[string]float64 {
	totals := map[string]float64{}
	for position := 1; position <= ranking.Len(); position++ {
		standing := ranking.Standing(position)
		if totals[standing.Job.Id] = 0; position <= ranking.Leading() {
			totals[standing.Job.Id] = standing.Score.Total
		}
	}
	return totals
}

// rankAfresh returns nil if the new leader first has something to commit, such as a drain's evictions.
func (s *simulation) rankAfresh(like *leader.Ranking) *leader.Ranking {
	var saved bytes.Buffer
	s.must(like.View.Save(&saved))
	copied := s.newReplica()
	copied.load(snapshot{data: saved.Bytes()})

	ctx, end := context.WithCancel(context.Background())
	defer end()
	alone := onlooker{at: time.UnixMilli(like.At), giveUp: end}
	if s.planted == misreadsClock {
		alone.at = alone.at.Add(time.Second)
	}
	for _, n := range like.Nodes() {
		alone.nodes = append(alone.nodes, describeNode(n.ID, s.node(n.ID).slots))
	}
	plugins := pluginhost.New(pluginhost.Options{InProcess: alone})
	defer plugins.Close()
	server := leader.New(leader.Options{Store: copied.store, Log: alone, Plugins: plugins, Clock: alone, Logger: hclog.NewNullLogger()})
	go server.Lead(ctx, 1)
	if synctest.Wait(); ctx.Err() != nil {
		return nil
	}
	ranking, err := server.Ranking(ctx, queueName, 0)
	s.must(err)
	return ranking
}

// onlooker is the surroundings of a leader that only ranks: its clock stands, nothing commits and its engine takes no work.
type onlooker struct {
	twoWeights
	plugin
	at     time.Time
	nodes  []*allocator.Node
	giveUp func()
}

func (o onlooker) Wall() time.Time                      { return o.at }
func (onlooker) Elapsed() time.Duration                 { return 0 }
func (onlooker) IsLeader() bool                         { return true }
func (onlooker) Barrier(context.Context) error          { return cluster.ErrNotLeader }
func (o onlooker) Allocator(string) allocator.Allocator { return o }

func (o onlooker) Apply(context.Context, *state.Command) (*state.Result, error) {
	o.giveUp()
	return nil, cluster.ErrNotLeader
}

func (o onlooker) Run(ctx context.Context, session allocator.Session) error {
	if err := session.Report(ctx, &allocator.Report{Capacity: &allocator.Capacity{Nodes: o.nodes}, Outage: new("it only looks")}); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}
