//go:build e2e && linux

package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// jobAPI drives the HTTP API that usher and Nomad have in common. Both get the same bytes.
type jobAPI struct {
	t       testing.TB
	address string
	pid     int
}

const (
	tenants  = 10
	parentID = "parent"
)

// newJob returns a job that takes one of so many slots. It keeps no output, which spares Nomad a process for each task.
func newJob(id string, slots int, command ...string) object {
	task := object{
		"Name": "task", "Driver": "raw_exec",
		"Config":    object{"command": command[0], "args": command[1:]},
		"Resources": object{"CPU": nomadagent.CPU / slots, "MemoryMB": 64},
		"LogConfig": object{"Disabled": true},
	}
	return object{"ID": id, "Type": "batch", "TaskGroups": []object{{"Name": "group", "Tasks": []object{task}}}}
}

func tenant(number int) string { return fmt.Sprint("team-", number%tenants) }

func (a jobAPI) registration(job object) []byte {
	return encodeRequest(a.t, "PUT /v1/jobs", object{"Job": job})
}

func (a jobAPI) register(job object) { send(a.t, a.address, [][]byte{a.registration(job)}, 1) }

func (a jobAPI) pids() []int { return []int{a.pid} }

type allocation struct {
	JobID, ClientStatus string
	TaskStates          map[string]struct {
		Events []struct {
			Type     string
			ExitCode int
		}
	}
}

func (a jobAPI) fill() {
	a.register(newJob("filler", 1, "/bin/sleep", "3600"))
	testbinary.Wait(a.t, "the node to be full", func() bool {
		placed := fetch[[]allocation](a.t, a.address, "/v1/job/filler/allocations")
		return len(placed) == 1 && placed[0].ClientStatus == "running"
	})
}

func (a jobAPI) submit(jobs, clients int) time.Duration {
	requests := make([][]byte, jobs)
	for i := range requests {
		job := newJob(fmt.Sprint("job-", i), manySlots, "/bin/true", fmt.Sprintf("--input=part-%d", i))
		job["Meta"] = object{"team": tenant(i)}
		requests[i] = a.registration(job)
	}
	return send(a.t, a.address, requests, clients)
}

func (a jobAPI) registerParent(slots int, command ...string) {
	job := newJob(parentID, slots, command...)
	job["ParameterizedJob"] = object{"MetaRequired": []string{"team", "part"}}
	a.register(triedOnce(job, 1))
}

// triedOnce gives a job its count, and lets a failure show.
func triedOnce(job object, count int) object {
	group := job["TaskGroups"].([]object)[0]
	group["Count"], group["RestartPolicy"], group["ReschedulePolicy"] = count, object{"Attempts": 0}, object{"Attempts": 0}
	return job
}

func (a jobAPI) runArray(tasks, slots int, command ...string) time.Duration {
	began := time.Now()
	a.register(triedOnce(newJob("array", slots, command...), tasks))
	return awaitCount(a.t, began, tasks, func() int {
		counts := fetch[struct {
			Summary map[string]struct{ Complete, Failed int }
		}](a.t, a.address, "/v1/job/array/summary").Summary["group"]
		require.Zero(a.t, counts.Failed)
		return tasks - counts.Complete
	})
}

func child(number int) object {
	return object{"Meta": object{"team": tenant(number), "part": strconv.Itoa(number)}}
}

func (a jobAPI) dispatches(jobs int) [][]byte {
	requests := make([][]byte, jobs)
	for i := range requests {
		requests[i] = encodeRequest(a.t, "PUT /v1/job/"+parentID+"/dispatch", child(i))
	}
	return requests
}

func (a jobAPI) waiting() (count int) {
	for _, job := range fetch[[]struct{ Status string }](a.t, a.address, "/v1/jobs") {
		if job.Status == "pending" {
			count++
		}
	}
	return count
}

func (a jobAPI) run(jobs, slots int, command ...string) time.Duration {
	a.registerParent(slots, command...)
	requests, began := a.dispatches(jobs), time.Now()
	send(a.t, a.address, requests, min(jobs, manyClients))
	took := awaitCount(a.t, began, jobs, func() int {
		return jobs - fetch[struct{ Children struct{ Dead int } }](a.t, a.address, "/v1/job/"+parentID+"/summary").Children.Dead
	})

	exitCodes := map[string][]int{}
	for _, ran := range fetch[[]allocation](a.t, a.address, "/v1/allocations") {
		require.Equal(a.t, "complete", ran.ClientStatus, ran.JobID)
		for _, event := range ran.TaskStates["task"].Events {
			if event.Type == "Terminated" {
				exitCodes[ran.JobID] = append(exitCodes[ran.JobID], event.ExitCode)
			}
		}
	}
	require.Equal(a.t, jobs, len(exitCodes), "jobs with an exit code")
	for job, codes := range exitCodes {
		require.Equal(a.t, []int{0}, codes, "the exit codes of %s", job)
	}
	return took
}
