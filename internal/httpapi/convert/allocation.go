package convert

import (
	"cmp"
	"fmt"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
)

var clientStatuses = map[state.Allocation_State]struct{ status, description string }{
	state.Allocation_PENDING:   {nomad.AllocClientStatusPending, "No tasks have started"},
	state.Allocation_RUNNING:   {nomad.AllocClientStatusRunning, "Tasks are running"},
	state.Allocation_SUCCEEDED: {nomad.AllocClientStatusComplete, "All tasks have completed"},
	state.Allocation_FAILED:    {nomad.AllocClientStatusFailed, "Failed tasks"},
	state.Allocation_TIMED_OUT: {nomad.AllocClientStatusFailed, "Ran past its time limit"},
	state.Allocation_STOPPED:   {nomad.AllocClientStatusComplete, "Stopped"},
	state.Allocation_LOST:      {nomad.AllocClientStatusLost, "Lost with its node"},
	state.Allocation_WITHDRAWN: {nomad.AllocClientStatusLost, "Withdrawn before it started"},
}

// ClientStatus is an allocation's state in Nomad's words.
func ClientStatus(row *state.Allocation) string { return clientStatuses[row.State()].status }

// AllocationStub is an allocation as lists show it.
func (c *Specs) AllocationStub(row *state.Allocation) *nomad.AllocationListStub {
	client := clientStatuses[row.State()]
	stub := &nomad.AllocationListStub{
		ID: row.Id, EvalID: row.EvaluationId, Name: fmt.Sprintf("%s.%s[%d]", row.JobId, row.Group, row.Index), Namespace: row.Namespace,
		NodeID: NodeID(row.Queue, row.NodeId), NodeName: row.NodeName,
		JobID: row.JobId, JobType: nomad.JobTypeBatch, JobVersion: row.JobVersion, TaskGroup: row.Group,
		DesiredStatus: nomad.AllocDesiredStatusRun, DesiredDescription: row.StopReason,
		ClientStatus: client.status, ClientDescription: cmp.Or(row.Status.GetMessage(), client.description),
		CreateIndex: row.CreateIndex, ModifyIndex: row.ModifyIndex, CreateTime: row.CreateTime, ModifyTime: row.ModifyTime,
	}
	if row.StopReason != "" || row.State() == state.Allocation_WITHDRAWN {
		stub.DesiredStatus = nomad.AllocDesiredStatusStop
	}
	if row.Cause() == state.StopCause_STOP_PREEMPTED {
		stub.DesiredStatus, stub.DesiredDescription = nomad.AllocDesiredStatusEvict, c.Preemption(row.Queue, row.Eviction).Reason
	} else if row.Live() && row.Nomination != nil {
		stub.ClientDescription = "Waits for other tasks to leave its node"
	}
	for _, task := range row.Status.GetTasks() {
		if stub.TaskStates == nil {
			stub.TaskStates = map[string]*nomad.TaskState{}
		}
		// An engine may quote the task's output there.
		if task.Message != "" && !c.Caller.OpensAllocation(c.View, row) {
			task = proto.CloneOf(task)
			task.Message = ""
		}
		stub.TaskStates[task.Name] = taskState(row, task)
	}
	return stub
}

func taskState(row *state.Allocation, task *state.Status_Task) *nomad.TaskState {
	result := &nomad.TaskState{State: "pending", StartedAt: WallTime(task.StartTime), FinishedAt: WallTime(task.FinishTime)}
	result.Events = []*nomad.TaskEvent{{
		Type: nomad.TaskReceived, Time: row.CreateTime, DisplayMessage: "Task handed to the allocator", Details: state.Map(row.Status.Details),
	}}
	if task.StartTime != 0 {
		result.State = "running"
		result.Events = append(result.Events, &nomad.TaskEvent{Type: nomad.TaskStarted, Time: task.StartTime, DisplayMessage: "Task started"})
	}
	if task.FinishTime == 0 && row.Live() {
		return result
	}

	result.State = "dead"
	end := &nomad.TaskEvent{Type: nomad.TaskKilled, Time: cmp.Or(task.FinishTime, row.ModifyTime), DisplayMessage: cmp.Or(task.Message, row.Status.Message)}
	failed := clientStatuses[row.State()].status == nomad.AllocClientStatusFailed
	switch {
	case task.StartTime != 0 && task.FinishTime != 0:
		end.Type, end.ExitCode, end.Signal, end.Message = nomad.TaskTerminated, int(task.ExitCode), int(task.Signal), task.Message
		end.Details = map[string]string{"exit_code": strconv.Itoa(end.ExitCode), "signal": strconv.Itoa(end.Signal), "exit_message": task.Message}
		if task.PeakMemoryBytes > 0 {
			end.Details[api.PeakMemoryDetail] = strconv.FormatInt(task.PeakMemoryBytes, 10)
		}
		if task.PeakMemoryBytes > 0 || task.CpuTimeUs > 0 {
			end.Details[api.CPUTimeDetail] = strconv.FormatFloat(float64(task.CpuTimeUs)/1e6, 'f', -1, 64)
		}
		end.DisplayMessage = exitMessage(task)
		failed = failed && (task.ExitCode != 0 || task.Signal != 0 || row.ExitCode() == 0)
	case failed:
		end.Type, end.DriverError = nomad.TaskDriverFailure, end.DisplayMessage
	}
	result.Failed, end.FailsTask = failed, failed
	result.Events = append(result.Events, end)
	return result
}

func exitMessage(task *state.Status_Task) string {
	message := fmt.Sprintf("Exit Code: %d", task.ExitCode)
	if task.Signal != 0 {
		message += fmt.Sprintf(", Signal: %d", task.Signal)
	}
	return message
}

// AllocationWithoutJob is an allocation as far as its own row tells.
func (c *Specs) AllocationWithoutJob(row *state.Allocation) *nomad.Allocation {
	stub := c.AllocationStub(row)
	return &nomad.Allocation{
		ID: stub.ID, Namespace: stub.Namespace, EvalID: stub.EvalID, Name: stub.Name, NodeID: stub.NodeID, NodeName: stub.NodeName,
		JobID: stub.JobID, TaskGroup: stub.TaskGroup, PreviousAllocation: row.PreviousAllocation, TaskStates: stub.TaskStates,
		DesiredStatus: stub.DesiredStatus, DesiredDescription: stub.DesiredDescription,
		ClientStatus: stub.ClientStatus, ClientDescription: stub.ClientDescription,
		Resources:   &nomad.Resources{CPU: new(int(row.CpuMhz)), MemoryMB: new(int(row.MemoryMb)), DiskMB: new(0)},
		Metrics:     &nomad.AllocationMetric{NodesEvaluated: 1, NodePool: row.Queue},
		CreateIndex: row.CreateIndex, ModifyIndex: row.ModifyIndex, AllocModifyIndex: row.ModifyIndex, CreateTime: row.CreateTime, ModifyTime: row.ModifyTime,
	}
}

// Allocation returns an allocation in full, with a job that holds no group but its own.
// Only the latest version of a job is kept, so that stands in for the allocation's.
func (c *Specs) Allocation(row *state.Allocation) *nomad.Allocation {
	allocation := c.AllocationWithoutJob(row)
	if job := c.View.JobOf(row); job != nil && job.Spec.GroupIndex(row.Group) >= 0 {
		allocation.Job = c.job(job, row.Group)
	} else {
		allocation.Job = outlineJob(row)
	}
	allocation.Job.Version = new(row.JobVersion)

	resources := map[string]*nomad.Resources{}
	allocation.TaskResources = resources //nolint:staticcheck // Nomad's CLI still prints this one.
	allocation.AllocatedResources = &nomad.AllocatedResources{Tasks: map[string]*nomad.AllocatedTaskResources{}}
	for _, task := range allocation.Job.LookupTaskGroup(row.Group).Tasks {
		if asked := task.Resources; asked != nil && asked.CPU != nil && asked.MemoryMB != nil {
			asked = taskResources(row, *asked)
			resources[task.Name] = asked
			size := jobspec.TaskSize(asked)
			allocation.AllocatedResources.Tasks[task.Name] = &nomad.AllocatedTaskResources{
				Cpu: nomad.AllocatedCpuResources{CpuShares: size.CPU}, Memory: nomad.AllocatedMemoryResources{MemoryMB: size.Memory},
				Devices: taskDevices(row, task.Name),
			}
		}
	}
	return allocation
}

// outlineJob stands in for a job or group that is gone, since Nomad's CLI takes them for granted.
func outlineJob(row *state.Allocation) *nomad.Job {
	group := &nomad.TaskGroup{Name: new(row.Group)}
	for _, task := range row.Status.GetTasks() {
		group.Tasks = append(group.Tasks, &nomad.Task{Name: task.Name})
	}
	return &nomad.Job{ID: new(row.JobId), Name: new(row.JobId), Namespace: new(row.Namespace), Type: new(nomad.JobTypeBatch), TaskGroups: []*nomad.TaskGroup{group}}
}
