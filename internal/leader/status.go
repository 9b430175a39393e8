package leader

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// maxMessageBytes keeps an engine's stack traces from swelling the log and every snapshot.
const maxMessageBytes = 4096

// statusFromWire relies on both protocols numbering their states alike.
func statusFromWire(status *allocator.Status) *state.Status {
	stored := &state.Status{State: state.Allocation_State(status.State), Message: shorten(status.Message), Details: state.Pairs(status.Details)}
	for _, task := range status.Tasks {
		stored.Tasks = append(stored.Tasks, &state.Status_Task{
			Name: task.Name, StartTime: unixNanos(task.StartedAt), FinishTime: unixNanos(task.FinishedAt),
			ExitCode: task.ExitCode, Signal: task.Signal, Message: shorten(task.Message),
			PeakMemoryBytes: task.PeakMemoryBytes, CpuTimeUs: task.CpuTime.AsDuration().Microseconds(),
		})
	}
	return stored
}

func statusToWire(allocation *state.Allocation) *allocator.Status {
	stored := allocation.Status
	if stored == nil {
		return nil
	}
	status := &allocator.Status{
		AllocationId: allocation.Id, State: allocator.State(stored.State), Message: stored.Message, Details: state.Map(stored.Details),
	}
	for _, task := range stored.Tasks {
		status.Tasks = append(status.Tasks, &allocator.TaskStatus{
			Name: task.Name, StartedAt: timestamp(task.StartTime), FinishedAt: timestamp(task.FinishTime),
			ExitCode: task.ExitCode, Signal: task.Signal, Message: task.Message,
			PeakMemoryBytes: task.PeakMemoryBytes, CpuTime: durationpb.New(time.Duration(task.CpuTimeUs) * time.Microsecond),
		})
	}
	return status
}

func shorten(message string) string {
	if len(message) <= maxMessageBytes {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
}

func unixNanos(at *timestamppb.Timestamp) int64 {
	if at == nil {
		return 0
	}
	return at.AsTime().UnixNano()
}

func timestamp(unixNanos int64) *timestamppb.Timestamp {
	if unixNanos == 0 {
		return nil
	}
	return timestamppb.New(time.Unix(0, unixNanos))
}
