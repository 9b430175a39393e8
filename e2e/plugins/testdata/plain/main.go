// This allocator uses only what the first SDK had. It runs nothing, and each result says what it was given.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/base"
)

type plain struct{}

func main() { allocator.Serve(plain{}) }

func (plain) Configure(context.Context, base.Config) (*allocator.Capabilities, error) {
	return &allocator.Capabilities{Drivers: []string{"*"}, Features: []string{"*"}}, nil
}

func (plain) Logs(context.Context, *allocator.LogsRequest, io.Writer) error { return nil }

func (plain) Run(ctx context.Context, session allocator.Session) error {
	size := &allocator.Resources{CpuMhz: 4000, MemoryMb: 4096}
	report := &allocator.Report{Capacity: &allocator.Capacity{Nodes: []*allocator.Node{{Id: "pool", Total: size, Available: size}}}}
	for {
		if err := session.Report(ctx, report); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case order := <-session.Orders:
			report = new(allocator.Report)
			for _, allocation := range order.Start {
				work, err := workload.Decode(allocation)
				if err != nil {
					return err
				}
				given := fmt.Sprintf("given %d MHz and %d device blocks", allocation.Resources.CpuMhz, len(work.Group.Tasks[0].Resources.Devices))
				report.Statuses = append(report.Statuses, &allocator.Status{AllocationId: allocation.Id, State: allocator.State_STATE_SUCCEEDED, Message: given})
			}
		}
	}
}
