package jobspec

import (
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
)

func TestNumbersDoNotMakeWorkDifferent(t *testing.T) {
	work := func(name string, args ...any) uint64 {
		task := &nomad.Task{Config: map[string]any{"command": "python3", "args": args}}
		return workOf(&nomad.Job{Name: &name, TaskGroups: []*nomad.TaskGroup{{Tasks: []*nomad.Task{task}}}})
	}
	train := work("train-1", "train.py", "--seed=1", "in/2030-01-01.csv")
	assert.Equal(t, train, work("train-9f3ab2", "train.py", "--seed=22", "in/2030-02-17.csv"))
	assert.NotEqual(t, train, work("score-1", "train.py", "--seed=1", "in/2030-01-01.csv"))
	assert.NotEqual(t, train, work("train-1", "score.py", "--seed=1", "in/2030-01-01.csv"))
}
