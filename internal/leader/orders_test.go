package leader

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/state"
)

func TestAnAllocatorIsToldThePriorityWithinItsBounds(t *testing.T) {
	task := &nomad.Task{Name: "task", Driver: "raw_exec", Config: map[string]any{"command": "true"}}
	compiled, err := jobspec.Compile(&nomad.Job{
		ID: new("greedy"), Type: new(nomad.JobTypeBatch), Priority: new(100),
		TaskGroups: []*nomad.TaskGroup{{Name: new("group"), Tasks: []*nomad.Task{task}}},
	})
	require.NoError(t, err)
	writer := &orderWriter{queue: &state.QueueConfig{MaxPriority: 80}, logger: hclog.NewNullLogger()}
	told := func(priority int32) int {
		var job nomad.Job
		require.NoError(t, json.Unmarshal(writer.describe(&state.Allocation{Group: "group"}, &state.Job{Spec: compiled.Spec, Priority: priority}).Job, &job))
		return *job.Priority
	}
	assert.Equal(t, 80, told(100), "the queue's bound")
	assert.Equal(t, 60, told(60), "a token's bound, on a job that shares the spec")
}

func TestAnOrderCarriesOnlyItsOwnGroup(t *testing.T) {
	job := &nomad.Job{ID: new("wide"), Type: new(nomad.JobTypeBatch), Meta: map[string]string{"team": "a"}}
	for _, name := range []string{"first", "second", "third"} {
		task := &nomad.Task{Name: "task", Driver: "raw_exec", Config: map[string]any{"command": name}}
		job.TaskGroups = append(job.TaskGroups, &nomad.TaskGroup{Name: new(name), Tasks: []*nomad.Task{task}})
	}
	compiled, err := jobspec.Compile(job)
	require.NoError(t, err)
	writer := &orderWriter{queue: &state.QueueConfig{}, logger: hclog.NewNullLogger()}
	for _, group := range job.TaskGroups {
		var told nomad.Job
		require.NoError(t, json.Unmarshal(writer.describe(&state.Allocation{Group: *group.Name}, &state.Job{Spec: compiled.Spec}).Job, &told))
		require.Len(t, told.TaskGroups, 1)
		assert.Equal(t, *group.Name, told.TaskGroups[0].Tasks[0].Config["command"])
		assert.Equal(t, job.Meta, told.Meta)
	}
}

func TestAnAllocatorGetsEitherTheTasksOrTheJob(t *testing.T) {
	file, err := jobspec.Parse("j.json", []byte(`{"ID": "j", "Type": "batch", "Meta": {"part": "0"}, "TaskGroups": [
		{"Name": "a", "Tasks": [{"Name": "t", "Driver": "raw_exec", "Config": {"command": "first"}}]},
		{"Name": "b", "Tasks": [{"Name": "t", "Driver": "raw_exec", "Config": {"command": "second"}}]}]}`), jobspec.Options{})
	require.NoError(t, err)
	compiled, err := file.Compile()
	require.NoError(t, err)

	for _, sendTasks := range []bool{false, true} {
		writer := &orderWriter{queue: new(state.QueueConfig), sendTasks: sendTasks}
		for _, part := range []string{"1", "2"} {
			child := &state.Job{Spec: compiled.Spec, Dispatch: &state.Dispatch{Meta: state.Pairs(map[string]string{"part": part})}}
			sent := writer.describe(&state.Allocation{Group: "b"}, child)
			require.Equal(t, sendTasks, sent.Job == nil)
			require.Equal(t, sendTasks, sent.Tasks != nil)
			tasks, err := workload.Tasks(sent)
			require.NoError(t, err)
			require.Equal(t, []string{"second", part}, []string{tasks[0].Command, tasks[0].Meta["part"]})
		}
	}
}
