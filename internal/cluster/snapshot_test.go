package cluster

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

func backUp(t testing.TB, n *Node) []byte {
	snapshot, err := n.operator.Snapshot()
	require.NoError(t, err)
	defer snapshot.Close()
	data, err := io.ReadAll(snapshot)
	require.NoError(t, err)
	sum := sha256.Sum256(data)
	require.Equal(t, "sha-256="+base64.StdEncoding.EncodeToString(sum[:]), snapshot.Digest)
	require.EqualValues(t, len(data), snapshot.Size)
	return data
}

func epochOf(n *Node) uint64 { return n.store.View().Header().Epoch }

func TestRestoreReplacesTheStateAndRaisesTheEpochInOneStep(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	leader, _ := leaderOf(t, nodes...)
	type start struct {
		epoch uint64
		later bool
	}
	starts, running := make(chan start, 8), atomic.Int32{}
	leader.Lead(func(ctx context.Context, _ uint64) {
		assert.EqualValues(t, 1, running.Add(1))
		defer running.Add(-1)
		view := leader.store.View()
		starts <- start{view.Header().Epoch, view.Namespace("later") != nil}
		<-ctx.Done()
		assert.Equal(t, view.Header().Epoch, epochOf(leader), "the spell ends before the state is replaced")
	})
	<-starts
	write(t, leader, "saved")
	backup := backUp(t, leader)
	write(t, leader, "later")

	floor := uint64(time.Now().Unix())
	require.NoError(t, leader.operator.Restore(t.Context(), bytes.NewReader(backup)))
	first := <-starts
	assert.False(t, first.later)
	assert.GreaterOrEqual(t, first.epoch, floor)

	const farAhead = 1 << 50
	ahead, err := ReadSnapshot(bytes.NewReader(backup))
	require.NoError(t, err)
	require.NoError(t, raiseEpoch(ahead, farAhead))
	var plain bytes.Buffer
	require.NoError(t, ahead.View().Save(&plain))
	require.NoError(t, leader.operator.Restore(t.Context(), &plain))
	assert.EqualValues(t, farAhead+2, (<-starts).epoch, "above the file's")
	require.NoError(t, leader.operator.Restore(t.Context(), bytes.NewReader(backup)))
	assert.EqualValues(t, farAhead+3, (<-starts).epoch, "above the running state's")

	write(t, leader, "afterwards")
	for _, n := range nodes {
		eventually(t, "the stores agree", func() bool { return stateOf(t, n) == stateOf(t, leader) })
		assert.True(t, has(n, "saved")())
	}
}

func TestADamagedBackupChangesNothing(t *testing.T) {
	t.Parallel()
	n := form(t, 1)[0]
	write(t, n, "kept")
	backup, before := backUp(t, n), stateOf(t, n)
	flipped := slices.Clone(backup)
	flipped[len(flipped)/2] ^= 1
	var foreign bytes.Buffer
	packed := gzip.NewWriter(&foreign)
	fmt.Fprint(packed, "meta.json and state.bin, as Nomad writes them")
	require.NoError(t, packed.Close())

	damaged := [][]byte{flipped, foreign.Bytes(), []byte("plain text of some length")}
	for size := range backup {
		damaged = append(damaged, backup[:size])
	}
	for _, data := range damaged {
		assert.ErrorIs(t, n.operator.Restore(t.Context(), bytes.NewReader(data)), state.ErrInvalid, "%d bytes", len(data))
	}
	assert.Equal(t, before, stateOf(t, n))
}

func FuzzReadSnapshot(f *testing.F) {
	n := form(f, 1)[0]
	write(f, n, "some")
	f.Add(backUp(f, n))
	f.Add([]byte(stateOf(f, n)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := ReadSnapshot(bytes.NewReader(data)); err != nil {
			require.ErrorIs(t, err, state.ErrInvalid)
		}
	})
}

func TestAServerLeftOverFromAFailedRestoreHalts(t *testing.T) {
	t.Parallel()
	var halted atomic.Pointer[error]
	_, followers := leaderOf(t, form(t, 3, func(o *Options) { o.Halt = func(err error) { halted.Store(&err) } })...)
	require.Nil(t, halted.Load())
	require.NoError(t, raiseEpoch(followers[0].store, 0))
	eventually(t, "it halts", func() bool { return halted.Load() != nil })
	assert.ErrorContains(t, *halted.Load(), "the cluster never accepted")
}

func TestRecoverFromALostQuorum(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 3, patient)...)
	write(t, leader, "kept")
	survivor := followers[0]
	eventually(t, "it has the write", has(survivor, "kept"))
	_, err := Recover(survivor.opts.DataDir)
	require.ErrorContains(t, err, "in use by another usher server")
	_, err = Recover(t.TempDir())
	require.ErrorContains(t, err, "is not the data_dir")
	for _, n := range append(followers, leader) {
		require.NoError(t, n.Close())
	}

	inspected, err := Inspect(survivor.opts.DataDir)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, inspected.LastIndex, survivor.store.View().Header().Index)
	recovered, err := Recover(survivor.opts.DataDir)
	require.NoError(t, err)
	assert.Equal(t, inspected, recovered)

	alone := reopen(t, survivor)
	leaderOf(t, alone)
	assert.True(t, has(alone, "kept")())
	assert.Greater(t, epochOf(alone), epochOf(leader))

	former := reopen(t, leader)
	_, err = former.discovery.hello(t.Context(), alone.address)
	require.ErrorContains(t, err, "different clusters")
	require.NoError(t, former.Close())
	require.NoError(t, os.RemoveAll(former.opts.DataDir))
	former.opts.RetryJoin = []string{alone.address}
	eventually(t, "once wiped, it joins", has(reopen(t, former), "kept"))
}

// The follower's load is held up while the leader takes several more snapshots, each of which would cut the log.
func TestAFollowerWithASlowSnapshotLoadsOnlyOne(t *testing.T) {
	t.Parallel()
	leader := form(t, 1, patient, func(o *Options) { o.TrailingLogs, o.ServerStabilizationTime = 4, time.Hour })[0]
	churn := func(round int) {
		var writers sync.WaitGroup
		for i := range 50 {
			writers.Go(func() { write(t, leader, fmt.Sprint("n", round, "-", i)) })
		}
		writers.Wait()
		require.NoError(t, leader.raft.Snapshot().Error())
	}
	churn(0)

	store, loading, proceed := state.NewStore(access.Guard), make(chan struct{}, 16), make(chan struct{})
	store.Subscribe(func(changes *state.Changes) {
		if changes.Restored {
			loading <- struct{}{}
			<-proceed
		}
	})
	opts := testOptions(t, "slow")
	opts.RetryJoin = []string{leader.address}
	follower, err := Open(opts, store)
	require.NoError(t, err)
	defer follower.Close()
	<-loading
	for round := 1; round <= 3; round++ {
		churn(round)
	}
	close(proceed)
	eventually(t, "it catches up", func() bool { return stateOf(t, follower) == stateOf(t, leader) })
	assert.Empty(t, loading, "a second snapshot was sent")

	eventually(t, "the log is let go", func() bool {
		churn(4)
		first, _ := leader.disk.log.FirstIndex()
		return first > 200
	})
}

func TestLargeEntriesReachAFollowerInSmallBatches(t *testing.T) {
	t.Parallel()
	leader := form(t, 1, patient)[0]
	for i := range 6 {
		command := putNamespace(fmt.Sprint("n", i))
		command.RequestId = fmt.Sprintf("%d%1000000d", i, 0)
		_, err := leader.Apply(t.Context(), command)
		require.NoError(t, err)
	}
	follower := join(t, "late", leader)
	eventually(t, "it catches up", has(follower, "n5"))
	for i := range 5 {
		assert.True(t, has(follower, fmt.Sprint("n", i))())
	}
}

func TestAFollowerOutlivesASnapshotThatStalls(t *testing.T) {
	t.Parallel()
	leader := form(t, 1, func(o *Options) { o.ServerStabilizationTime = time.Hour })[0]
	follower := join(t, "follower", leader)
	eventually(t, "it joins", follower.discovery.settled)

	data, sender := io.Pipe()
	defer sender.Close()
	request := &raft.InstallSnapshotRequest{
		RPCHeader:       raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(leader.id), Addr: []byte(leader.address)},
		SnapshotVersion: raft.SnapshotVersionMax, Term: leader.raft.CurrentTerm(), LastLogIndex: 100, LastLogTerm: 1, Size: 1 << 30,
		Configuration: raft.EncodeConfiguration(raft.Configuration{Servers: leader.servers()}),
	}
	go func() {
		defer data.Close()
		_ = leader.transport.InstallSnapshot(raft.ServerID(follower.id), raft.ServerAddress(follower.address), request, &raft.InstallSnapshotResponse{}, data)
	}()
	// More than the sockets can hold, so the follower is reading by the end of it.
	_, _ = sender.Write(make([]byte, 16<<20))
	write(t, leader, "afterwards")
	eventually(t, "it follows again", has(follower, "afterwards"))
}

func TestRestoresIntoDifferentClustersWithinASecondGetRisingEpochs(t *testing.T) {
	var last uint64
	for range 3 {
		began := time.Now()
		eventually(t, "a moment to pass", func() bool { return time.Now().UnixMilli() > began.UnixMilli() })
		backup := state.NewStore(access.Guard)
		require.NoError(t, raiseEpoch(backup, 1))
		require.Greater(t, backup.View().Header().Epoch, last)
		last = backup.View().Header().Epoch
	}
}

func TestACandidateForgetsALeaderWhoseSnapshotWasItsLastWord(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 3)...)
	candidate := followers[0]
	require.NoError(t, errors.Join(followers[1].Close(), leader.Close()))
	eventually(t, "it stands", func() bool { return candidate.raft.State() == raft.Candidate })

	answer := candidate.transport.ask(raft.RPC{Reader: strings.NewReader("cut short"), Command: &raft.InstallSnapshotRequest{
		RPCHeader:       raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(leader.id), Addr: []byte(leader.address)},
		SnapshotVersion: raft.SnapshotVersionMax, Term: candidate.raft.CurrentTerm(), LastLogIndex: 100, LastLogTerm: 1, Size: 100,
		Configuration: raft.EncodeConfiguration(raft.Configuration{Servers: candidate.servers()}),
	}})
	require.ErrorContains(t, answer.Error, "short read")
	eventually(t, "it would vote again", func() bool { return candidate.Leader() == "" })
}
