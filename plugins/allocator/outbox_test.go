package allocator

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/testing/protocmp"
)

func TestOutboxMergesWhatArrivesDuringACommit(t *testing.T) {
	statuses := func(id string, state State, message string) []*Status {
		return []*Status{{AllocationId: id, State: state, Message: message}}
	}
	outbox := NewOutbox()
	outbox.Add(&Report{Statuses: statuses("a", State_STATE_PENDING, "")})

	var sent, committed []*Report
	err := outbox.Run(t.Context(), Session{Report: func(_ context.Context, report *Report) error {
		if sent = append(sent, report); len(sent) == 2 {
			return errDone
		}
		for _, news := range []*Report{
			{Statuses: statuses("a", State_STATE_RUNNING, ""), Checkpoint: []byte("1"), Outage: new("down")},
			{Statuses: statuses("b", State_STATE_FAILED, "bad \xff"), Checkpoint: []byte("2"), Outage: new("")},
			{Statuses: statuses("a", State_STATE_SUCCEEDED, ""), Metrics: []*Metric{{Name: "m"}}},
			{Statuses: statuses("b", State_STATE_RUNNING, "late"), Metrics: []*Metric{{Name: "m"}}},
			{Capacity: &Capacity{Nodes: []*Node{{Id: "goes"}, {Id: "changes"}}, Removed: []string{"returns"}, Step: &Resources{CpuMhz: 1}}},
			{Capacity: &Capacity{Nodes: []*Node{{Id: "returns"}, {Id: "changes", Name: "new"}}, Removed: []string{"goes"}}},
		} {
			outbox.Add(news)
		}
		return nil
	}}, func(report *Report) { committed = append(committed, report) })

	require.ErrorIs(t, err, errDone)
	require.Equal(t, sent[:1], committed, "a report that failed is not committed")
	require.Empty(t, cmp.Diff(&Report{
		Statuses:   append(statuses("a", State_STATE_SUCCEEDED, ""), statuses("b", State_STATE_FAILED, "bad \uFFFD")...),
		Checkpoint: []byte("2"), Outage: new(""), Metrics: []*Metric{{Name: "m"}, {Name: "m"}},
		Capacity: &Capacity{
			Nodes: []*Node{{Id: "returns"}, {Id: "changes", Name: "new"}}, Removed: []string{"goes"}, Step: &Resources{CpuMhz: 1},
		},
	}, sent[1], protocmp.Transform()))
}
