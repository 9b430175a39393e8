package workdir

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
)

// storedStatus encodes as JSON that protojson reads as a Status. Having
// protojson write it took a tenth of the supervisor's time.
type storedStatus struct {
	AllocationID string            `json:"allocationId,omitempty"`
	State        string            `json:"state"`
	Message      string            `json:"message,omitempty"`
	Tasks        []storedTask      `json:"tasks,omitempty"`
	Details      map[string]string `json:"details,omitempty"`
}

type storedTask struct {
	Name            string `json:"name"`
	StartedAt       string `json:"startedAt,omitempty"`
	FinishedAt      string `json:"finishedAt,omitempty"`
	ExitCode        int32  `json:"exitCode,omitempty"`
	Signal          int32  `json:"signal,omitempty"`
	Message         string `json:"message,omitempty"`
	PeakMemoryBytes int64  `json:"peakMemoryBytes,omitempty"`
	CPUTime         string `json:"cpuTime,omitempty"`
}

func store(status *allocator.Status) storedStatus {
	stored := storedStatus{AllocationID: status.AllocationId, State: status.State.String(), Message: status.Message, Details: status.Details}
	for _, task := range status.Tasks {
		one := storedTask{
			Name: task.Name, StartedAt: timeText(task.StartedAt), FinishedAt: timeText(task.FinishedAt),
			ExitCode: task.ExitCode, Signal: task.Signal, Message: task.Message, PeakMemoryBytes: task.PeakMemoryBytes,
		}
		if cpu := task.CpuTime; cpu != nil {
			one.CPUTime = fmt.Sprintf("%d.%09ds", cpu.Seconds, cpu.Nanos)
		}
		stored.Tasks = append(stored.Tasks, one)
	}
	return stored
}

func timeText(at *timestamppb.Timestamp) string {
	if at == nil {
		return ""
	}
	return at.AsTime().Format(time.RFC3339Nano)
}
