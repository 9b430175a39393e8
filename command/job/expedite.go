package job

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
)

func newExpediteCommand() *cobra.Command {
	var cancel bool
	cmd := jobSwitch(&cobra.Command{
		Use:   "expedite JOB...",
		Short: "Put waiting jobs first, as an admin",
		Long: `An expedited job is its queue's head, whatever its priority and its tenant's usage. If the queue has a
preemption block, it may preempt any task that has had its min_runtime and is not within a guarantee.
Quotas and budgets still hold. It is in the audit log, and ends if the job is replaced or made larger.`,
		Example: "usher job expedite train\nusher job expedite -cancel train",
	}, func(client *api.Client, ctx context.Context, id string) (*api.JobChange, error) {
		if cancel {
			return client.CancelExpedite(ctx, id)
		}
		return client.Expedite(ctx, id)
	}, func() string { return map[bool]string{false: "Expedited", true: "No longer expedited:"}[cancel] })
	cmd.Flags().BoolVar(&cancel, "cancel", false, "Return them to their places in the order")
	return cmd
}

// addPreemption says whom a job waits to see leave, and who has preempted it.
func addPreemption(facts *terminal.Table, e *api.Explanation) {
	if v := e.Vacating; v != nil {
		facts.Row("Vacating", fmt.Sprintf("the room for %s, within %s", terminal.Count(v.Allocations, "allocation"), terminal.Duration(max(0, time.Until(v.DueBy)))))
		for _, task := range v.Leaving {
			name := "a task"
			if task.JobID != "" {
				name = fmt.Sprintf("%s[%d]", task.JobID, task.Index)
			}
			facts.Row(terminal.Faint.Of(""), fmt.Sprintf("%s of tenant %s is leaving %s", name, task.Tenant, task.NodeName))
		}
	}
	if p := e.Preempted; p != nil {
		facts.Row("Preempted", fmt.Sprintf("%s; the last, at %s, was %s", terminal.Count(p.Count, "task"), terminal.Time(p.Last.Time), p.Last.Reason))
	}
}
