package jobspec

import (
	"fmt"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
)

func TestAGroupDecodesAsItDoesInItsJob(t *testing.T) {
	awkward := map[string]string{"TaskGroups": `}]\"[{\`, "Name": "\a\\"}
	job := &nomad.Job{ID: new("wide"), Type: new(nomad.JobTypeBatch), Meta: awkward, ParameterizedJob: &nomad.ParameterizedJobConfig{MetaOptional: []string{"x"}}}
	for i := range 3 {
		task := &nomad.Task{Name: "task", Driver: "raw_exec", Env: awkward, Config: map[string]any{"command": "echo", "args": []any{fmt.Sprint("]", i)}}}
		job.TaskGroups = append(job.TaskGroups, &nomad.TaskGroup{Name: new(fmt.Sprint("g", i)), Count: new(i + 1), Meta: awkward, Tasks: []*nomad.Task{task}})
	}
	compiled, err := Compile(job)
	require.NoError(t, err)
	whole, err := Decode(compiled.Spec.Source)
	require.NoError(t, err)

	for _, group := range whole.TaskGroups {
		want := *whole
		want.TaskGroups = []*nomad.TaskGroup{group}
		got, err := DecodeGroup(compiled.Spec, *group.Name)
		require.NoError(t, err)
		require.Equal(t, &want, got)
	}
	_, err = DecodeGroup(compiled.Spec, "other")
	require.ErrorContains(t, err, `no group "other"`)
}
