package simtest

import (
	"bytes"
	"context"
	"testing/synctest"
	"time"

	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// A fault ends by itself. Others come about where they happen: see unlucky.
type fault struct {
	name   string
	inject func(*simulation)
}

var faults = []fault{
	{"leaders cut off", (*simulation).cutOffLeader},
	{"crashed leaders", func(s *simulation) { s.crash(s.elected) }},
	{"crashed servers", func(s *simulation) { s.crash(pick(s.world, s.servers...)) }},
	{"installed snapshots", (*simulation).installSnapshot},
	{"restored backups", (*simulation).restoreBackup},
	{"crashed allocators", (*simulation).crashAllocator},
	{"lost nodes", (*simulation).loseNode},
	{"drains", (*simulation).drainNode},
	{"config changes", (*simulation).reconfigure},
	{"collections", (*simulation).collect},
	{"clock jumps", (*simulation).setClock},
}

// unlucky is true about once in n times, until the healing.
func (s *simulation) unlucky(n int) bool { return !s.healed && s.oneIn(n) }

// cutOffLeader leaves it to go on acting. It may even apply its successor's entries before its loops are told.
func (s *simulation) cutOffLeader() {
	if s.elected == nil {
		return
	}
	old, term := s.elected.process, s.term
	s.depose()
	s.after(s.upTo(2*time.Second), func() {
		if old.term != term || old.life.Err() != nil {
			return
		}
		if s.oneIn(2) && !s.restoredSince(old.applied) {
			old.applyUpTo(len(s.log))
			s.takeMessages()
		}
		old.stepDown()
	})
}

func (s *simulation) restoredSince(index int) bool { return s.lastRestore > index }

// crash starts the server again from a snapshot that is either old or new.
func (s *simulation) crash(machine *server) {
	if machine == nil {
		return
	}
	if machine == s.elected {
		s.depose()
	}
	if s.oneIn(2) {
		machine.disk = machine.save()
	}
	machine.kill()
	s.boot(machine)
}

// follow applies some of the log on a server that does not lead.
func (s *simulation) follow() {
	if follower := pick(s.world, s.servers...); !follower.IsLeader() && follower != s.elected {
		follower.applyUpTo(len(s.log) - s.random.IntN(3))
	}
}

// archive moves rows out of go-memdb, mostly under the leader's feet.
func (s *simulation) archive() {
	machine := pick(s.world, s.servers...)
	if s.elected != nil && s.oneIn(2) {
		machine = s.elected
	}
	before := machine.archive.Len()
	if machine.store.Archive(uint64(max(0, machine.applied-s.random.IntN(4)))); machine.archive.Len() > before {
		s.count("moves to the archive")
	}
}

func (s *simulation) installSnapshot() {
	if to := pick(s.world, s.servers...); s.elected != nil && to != s.elected && to.applied < s.elected.applied {
		to.stepDown()
		to.disk = s.elected.save()
		to.load(to.disk)
	}
}

// restoreBackup takes one now, and a little later restores it in the steps of cluster.Operator.Restore.
func (s *simulation) restoreBackup() {
	backup := s.committed().save()
	s.after(s.upTo(2*time.Second), func() {
		if s.elected == nil {
			return
		}
		s.note("the backup of entry %d is restored", backup.index)
		p := s.elected.process
		p.stepDown()
		s.takeMessages()
		s.commit(len(s.tail))
		p.applyUpTo(len(s.log))

		loaded := s.newReplica()
		s.must(loaded.store.Restore(bytes.NewReader(backup.data)))
		loaded.store.PrepareRestore(p.store.View(), time.Now().UnixMilli())
		epoch := &state.SetIdentity{Epoch: p.store.View().Header().Epoch + 1}
		_, err := loaded.store.Apply(uint64(backup.index), &state.Command{Format: 1, Action: &state.Command_SetIdentity{SetIdentity: epoch}})
		s.must(err)
		s.tail = []entry{{data: loaded.save().data, isBackup: true}}
		s.commit(1)
		s.forgetSinceBackup()
		p.applyUpTo(len(s.log))
		synctest.Wait()
		p.lead(s.term)
	})
}

func (s *simulation) crashAllocator() {
	if len(s.sessions) > 0 {
		session := pick(s.world, s.sessions...)
		session.close()
		session.crash()
	}
}

func (s *simulation) loseNode() {
	n := pick(s.world, s.nodes...)
	s.setLost(n, true)
	s.after(s.upTo(2*time.Second), func() { s.setLost(n, false) })
}

func (s *simulation) drainNode() {
	drain := &state.StartDrain{Queue: queueName, Node: pick(s.world, s.nodes...).id, DurationMs: 1500, DeadlineMs: new(int64(300))}
	s.command("drain "+drain.Node, &state.Command{Action: &state.Command_StartDrain{StartDrain: drain}})
}

func (s *simulation) collect() {
	s.request("collect", func(ctx context.Context, server *leader.Server, _ string) error {
		_, err := server.Collect(ctx)
		return err
	}, s.must)
}

func (s *simulation) setClock() {
	s.clocksJumped = true
	pick(s.world, s.servers...).skew.Add(int64(pick(s.world, -10*time.Second, -time.Second, time.Second, 10*time.Second)))
}
