package sim

import (
	"encoding/json"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

var (
	noon  = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	small = Config{Hardware: Hardware{Nodes: 3, NodeMB: 4096, NodeVcores: 4, MinimumMB: 1024}}

	newApplication = protocol.Call{Request: &protocol.NewApplicationRequest{}}
)

func nextID(t *testing.T, j *Journal) int32 {
	response, err := j.Handle(noon, newApplication)
	require.NoError(t, err)
	return response.(*protocol.NewApplicationResponse).Application.Id
}

// A cluster that keeps changing hands ends up exactly as one that stayed in memory.
func TestJournalReproducesTheCluster(t *testing.T) {
	config := small
	config.Seed, config.Faults = 1, Faults{GrantDelay: time.Second, FailedLaunches: 0.1, NodeLossEvery: 20 * time.Second, PreemptionEvery: 5 * time.Second}
	dir, now := t.TempDir(), noon
	model, journal := New(now, config), NewJournal(dir, config)
	calls := 0
	do := func(call protocol.Call) proto.Message {
		if calls++; calls%17 == 0 {
			journal.Close()
			journal = NewJournal(dir, config)
		}
		want, wantErr := model.Handle(now, call)
		got, err := journal.Handle(now, call)
		require.Equal(t, wantErr, err)
		require.True(t, proto.Equal(want, got), "want %v, got %v", want, got)
		now = now.Add(200 * time.Millisecond)
		return got
	}
	defer func() { journal.Close() }()

	id := do(newApplication).(*protocol.NewApplicationResponse).Application
	do(protocol.Call{Request: protocol.NewSubmission(id, "test", Queue)})
	token := do(protocol.Call{Request: &protocol.ReportRequest{Application: id}}).(*protocol.ReportResponse).Report.Token
	do(protocol.Call{Request: &protocol.RegisterRequest{}, Token: token})
	successes := 0
	for i := range int32(200) {
		request := &protocol.AllocateRequest{ResponseId: i, Asks: []*protocol.Ask{protocol.NewAsk(int64(i+1), &protocol.Resource{}, 1)}}
		response := do(protocol.Call{Request: request, Token: token}).(*protocol.AllocateResponse)
		for _, granted := range response.Granted {
			start := &protocol.StartRequest{Starts: []*protocol.StartRequest_Start{{Context: Pretend("task", time.Second, 0), Token: granted.Token}}}
			node := int64(model.Containers[granted.Id.Id].Node)
			do(protocol.Call{Request: start, Node: granted.Node.Address(), Token: newToken(model.Born, 1, node)})
		}
		for _, status := range response.Completed {
			if status.Exit() == 0 {
				successes++
			}
		}
	}
	require.Greater(t, successes, 20)
	want, _ := json.Marshal(model)
	got, _ := json.Marshal(journal.cluster)
	require.JSONEq(t, string(want), string(got))
}

// However processes interleave, no answer is given on a state that is then lost.
func TestRivalJournalsNeverForkTheCluster(t *testing.T) {
	dir := t.TempDir()
	var mu sync.Mutex
	issued := map[int32]int{}
	var rivals sync.WaitGroup
	for range 3 {
		rivals.Go(func() {
			j := NewJournal(dir, small)
			defer j.Close()
			for range 300 {
				if response, err := j.Handle(noon, newApplication); err == nil {
					mu.Lock()
					issued[response.(*protocol.NewApplicationResponse).Application.Id]++
					mu.Unlock()
				}
			}
		})
	}
	rivals.Wait()
	require.NotEmpty(t, issued)
	for id, times := range issued {
		require.Equal(t, 1, times, "application %d", id)
	}
}

func TestJournalStaysSmallAndSurvivesATornLine(t *testing.T) {
	dir := t.TempDir()
	j := NewJournal(dir, small)
	const calls = 12_000
	for range calls {
		nextID(t, j)
	}
	_, err := j.file.WriteString(`{"At":"2030-`)
	require.NoError(t, err)
	j.Close()
	require.Greater(t, j.number, 1)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, files, 1)

	j = NewJournal(dir, small)
	defer j.Close()
	require.EqualValues(t, calls+1, nextID(t, j))
}

func TestNewFaultsKeepTheClusterAndNewHardwareReplacesIt(t *testing.T) {
	dir, config := t.TempDir(), small
	next := func() int32 {
		j := NewJournal(dir, config)
		defer j.Close()
		id := nextID(t, j)
		require.Equal(t, config.Faults, j.cluster.Config.Faults)
		return id
	}
	require.EqualValues(t, 1, next())
	config.Faults.RestartEvery = time.Hour
	require.EqualValues(t, 2, next())
	config.Nodes++
	require.EqualValues(t, 1, next())
}
