package state_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func dispatchBatch(parent string, children ...*state.DispatchJob) *state.Command {
	return &state.Command{Action: &state.Command_DispatchBatch{DispatchBatch: &state.DispatchBatch{Namespace: "default", ParentId: parent, Children: children}}}
}

func child(id int, token string) *state.DispatchJob {
	return &state.DispatchJob{Id: fmt.Sprint("parent/", id), Dispatch: &state.Dispatch{IdempotencyToken: token}}
}

func TestABatchAcceptsOrRefusesEachChildAlone(t *testing.T) {
	f := newFixture(t)
	f.must(registerParent("parent"))
	withMeta := child(3, "")
	withMeta.Dispatch.Meta = state.Pairs(map[string]string{"colour": "red"})
	command := withID("batch", dispatchBatch("parent", child(1, "a"), child(2, "a"), withMeta, child(4, ""), child(5, ""), child(6, "")))
	command.Limits = &state.Limits{MaxWaitingJobs: 2}
	result := f.must(command)

	children := result.Batch.Children()
	require.Equal(t, []string{"parent/1", "parent/1", "", "parent/4", "", ""}, result.Batch.JobIds)
	require.Equal(t, f.View().Job("default", "parent/4").Evaluation.Id, children[3].EvaluationID)
	require.ErrorIs(t, children[2].Err, state.ErrInvalid)
	require.ErrorContains(t, children[2].Err, `no meta key "colour"`)
	require.ErrorIs(t, children[4].Err, state.ErrLimit)
	require.ErrorIs(t, children[5].Err, state.ErrLimit)
	require.Len(t, result.Batch.Remarks, 2, "a message is kept once")
	require.EqualValues(t, 2, f.View().Job("default", "parent").Children.Pending)

	f.must(stop("parent/1", true))
	require.Equal(t, result, f.must(command))
	require.Nil(t, f.View().Job("default", "parent/1"), "a repeat brings no child back")
}

func TestTheReceiptsOfBatchesAreBoundedByTheirSize(t *testing.T) {
	f := newFixture(t)
	f.must(registerParent("parent"))
	repeats := make([]*state.DispatchJob, 500)
	for i := range repeats {
		repeats[i] = child(1, "same")
	}
	for i := range 200 {
		f.must(withID(fmt.Sprint(i), dispatchBatch("parent", repeats...)))
	}
	remembered := len(f.saved())
	f.now += 2 * state.ReceiptLifetime.Milliseconds()
	f.must(applyNamespace("later"))
	require.Less(t, len(f.saved()), remembered/2)
}

func save(t testing.TB, view *state.View) []byte {
	var saved bytes.Buffer
	require.NoError(t, view.Save(&saved))
	return saved.Bytes()
}

// A transaction puts off its writes, and the FSM splits a large one. Neither may show, nor may a restore.
func TestEntriesDoTheSameAloneAndTogether(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		someChild := func(of int) *state.DispatchJob { return child(random.IntN(of), fmt.Sprint(random.IntN(of/2))) }
		commands := []*state.Command{registerParent("parent")}
		for range 300 {
			switch id := fmt.Sprint("parent/", random.IntN(12)); random.IntN(40) {
			case 0:
				children := make([]*state.DispatchJob, 600)
				for i := range children {
					children[i] = someChild(100_000)
				}
				commands = append(commands, dispatchBatch("parent", children...))
			case 1, 2, 3, 4:
				commands = append(commands, register("default", id, 1))
			default:
				commands = append(commands, dispatchBatch("parent", someChild(12), someChild(12)), stop(id, random.IntN(4) > 0))
			}
		}
		var entries []*raft.Log
		for i, command := range commands {
			command.RequestId = fmt.Sprint(random.IntN(10 * len(commands))) // Some are repeats.
			data, err := command.MarshalVT()
			require.NoError(t, err)
			entries = append(entries, &raft.Log{Index: uint64(10 + i), Data: data})
		}

		alone, together := newFixture(t), newFixture(t)
		var want, got []any
		for _, entry := range entries {
			want = append(want, state.FSM{Store: alone.Store}.ApplyBatch([]*raft.Log{entry})...)
		}
		for rest := entries; len(rest) > 0; {
			size := min(len(rest), 1+random.IntN(200))
			before := save(t, together.View())
			if random.IntN(2) == 0 {
				require.NoError(t, together.Restore(bytes.NewReader(before)))
			}
			older := together.View()
			got, rest = append(got, state.FSM{Store: together.Store}.ApplyBatch(rest[:size])...), rest[size:]
			require.True(t, bytes.Equal(before, save(t, older)), "seed %d: an older view changed", seed)
		}
		require.Equal(t, want, got, "seed %d", seed)
		require.Equal(t, alone.saved(), together.saved(), "seed %d", seed)
	}
}

func TestAChildOfABatchCostsFewAllocationsAndRows(t *testing.T) {
	const children, runs = 500, 20
	f := newFixture(t)
	f.must(registerParent("parent"))
	var batches []*state.Command
	for batch := range runs + 1 {
		asked := make([]*state.DispatchJob, children)
		for i := range asked {
			asked[i] = child(batch*children+i, "")
		}
		batches = append(batches, dispatchBatch("parent", asked...))
	}
	var rows int
	f.Subscribe(func(changes *state.Changes) { rows = len(changes.Jobs) + len(changes.Tenants) })
	each := testing.AllocsPerRun(runs, func() {
		f.must(batches[0])
		batches = batches[1:]
	}) / children
	t.Logf("%.1f allocations a child", each)
	require.Less(t, each, 25.0)
	require.Equal(t, children+2, rows, "the parent and the tenant change once")
	require.EqualValues(t, (runs+1)*children, f.View().Tenant("default", "default").Queued)
	require.EqualValues(t, (runs+1)*children, f.View().Job("default", "parent").Children.Pending)
}

func TestTheRefusalsOfABatchDoNotRepeatTheParent(t *testing.T) {
	f := newFixture(t)
	parent := registerParent("parent")
	rules := parent.GetRegisterJob().Spec.Parameterized
	for i := range 1000 {
		rules.MetaRequired = append(rules.MetaRequired, fmt.Sprintf("%0250d", i))
	}
	f.must(parent)
	children := make([]*state.DispatchJob, 100)
	for i := range children {
		children[i] = child(i, "")
		children[i].Dispatch.Meta = state.Pairs(map[string]string{fmt.Sprint("unknown", i): ""})
	}
	before := len(f.saved())
	for _, refused := range f.must(withID("batch", dispatchBatch("parent", children...))).Batch.Children() {
		require.Less(t, len(refused.Err.Error()), 1000)
		require.Regexp(t, "requires meta key .*, and so on$", refused.Err)
	}
	require.Less(t, len(f.saved())-before, 1000*len(children))
}
