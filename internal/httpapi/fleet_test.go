package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
)

const fleetPlugin = "usher-allocator-fleet"

// fleet is an allocator whose tasks never start. Its nodes have 8 cores of two speeds, and 9 GPUs of which others hold one.
type fleet struct {
	Nodes int `hcl:"nodes"`
}

func (f *fleet) Configure(_ context.Context, block base.Config) (*allocator.Capabilities, error) {
	return &allocator.Capabilities{Drivers: []string{"*"}, Features: []string{"*"}, ChoosesNodes: true, ReportsDevices: true}, block.Decode(f)
}

func (*fleet) Logs(context.Context, *allocator.LogsRequest, io.Writer) error { return nil }

func (f *fleet) Run(ctx context.Context, session allocator.Session) error {
	capacity := new(allocator.Capacity)
	for i := range f.Nodes {
		speed := int64(2000 + i%2*1000)
		size := &allocator.Resources{CpuMhz: 8 * speed, MemoryMb: 4096}
		capacity.Nodes = append(capacity.Nodes, &allocator.Node{
			Id: fmt.Sprint(i), Name: fmt.Sprint("node-", f.Nodes-i), Total: size, Available: size, CoreMhz: speed,
			Devices: []*allocator.Device{{Name: "nvidia/gpu/T4", Count: 9, Taken: 1}},
		})
	}
	err := session.Report(ctx, &allocator.Report{Capacity: capacity})
	for err == nil {
		select {
		case order := <-session.Orders:
			report := new(allocator.Report)
			for _, id := range order.GetStop() {
				report.Statuses = append(report.Statuses, &allocator.Status{AllocationId: id, State: allocator.State_STATE_STOPPED})
			}
			if report.Statuses != nil {
				err = session.Report(ctx, report)
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// startFleet fills the nodes with 8 allocations each.
func startFleet(t testing.TB, nodes int) *rig {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(must(os.Executable()), filepath.Join(dir, fleetPlugin)))
	r := startWith(t, fmt.Sprintf("plugin_dir = %q\nqueue \"default\" {\n allocator \"fleet\" { nodes = %d }\n}", dir, nodes))
	j := withGPUs(job("fill", forever), 1)
	j.TaskGroups[0].Count = new(8 * nodes)
	r.submit(j)
	require.Eventually(t, func() bool {
		return must(r.usher.Queue(t.Context(), "")).Running == 8*nodes
	}, time.Minute, 10*time.Millisecond)
	return r
}

func TestEachNodesCoresGoByItsOwnSpeed(t *testing.T) {
	t.Parallel()
	r, ctx := startFleet(t, 3), t.Context()
	capacity := must(r.usher.Overview(ctx, "")).Capacity
	assert.Equal(t, api.Resources{CPU: 56_000, Cores: 24, MemoryMB: 1200, GPUs: 24}, capacity.Used)
	assert.Equal(t, []int64{27, 24}, []int64{capacity.Total.GPUs, capacity.Available.GPUs})
	assert.Equal(t, capacity.Used, must(r.usher.Explain(ctx, "fill")).Holding.Resources)

	first := must(r.usher.QueueNodes(ctx, api.ListOptions{PerPage: 2}))
	nodes := append(first.Entries, must(r.usher.QueueNodes(ctx, api.ListOptions{NextToken: first.NextToken})).Entries...)
	require.Len(t, nodes, 3)
	for i, n := range nodes {
		assert.Equal(t, []any{fmt.Sprint("node-", i+1), 8.0, 8}, []any{n.Name, n.Used.Cores, n.Allocations})
		for _, named := range []string{n.Name, n.ID} {
			assert.Equal(t, []api.QueueNode{n}, must(r.usher.QueueNodes(ctx, api.ListOptions{Node: named})).Entries)
			assert.Len(t, must(r.usher.QueueAllocations(ctx, api.ListOptions{Node: named})).Entries, 8)
		}
	}
}

// Nomad's list of nodes is the baseline: it tells nothing of what they hold.
func BenchmarkNodeStatus(b *testing.B) {
	r, ctx := startFleet(b, 5000), b.Context()
	screen := api.ListOptions{PerPage: 50}
	for name, ask := range map[string]func(){
		"baseline": func() { read(r.nomad.Nodes().List(&nomad.QueryOptions{PerPage: 50})) },
		"screen":   func() { must(r.usher.QueueNodes(ctx, screen)); must(r.usher.Overview(ctx, "")) },
		"all":      func() { must(r.usher.QueueNodes(ctx, api.ListOptions{})); must(r.usher.Overview(ctx, "")) },
		"one": func() {
			id := must(r.usher.QueueNodes(ctx, api.ListOptions{Node: "node-7"})).Entries[0].ID
			must(r.usher.QueueAllocations(ctx, api.ListOptions{Node: id}))
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				ask()
			}
		})
	}
}
