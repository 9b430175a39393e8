package httpapi

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/jobspec"
)

func FuzzTheQuickDecoderAgreesWithTheStandardOne(f *testing.F) {
	seeds := []string{
		`{"Job": {"ID": "a\u00e9", "Meta": {"k": null}, "Priority": -0, "TaskGroups": [null, {"Tasks": [{"KillTimeout": 5000000000}]}]}}`,
		`{"Job": {"TaskGroups": [{"Tasks": [{"Config": {"n": 9007199254740993, "deep": [{"x": 1.50}, null, true, []]}}]}]}, "Submission": {"Source": ""}}`,
	}
	paths, _ := filepath.Glob("../jobspec/testdata/*.nomad.hcl")
	require.NotEmpty(f, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		if file, err := jobspec.Parse(path, text, jobspec.Options{}); err == nil {
			body, err := json.Marshal(nomad.JobRegisterRequest{Job: file.Job})
			require.NoError(f, err)
			seeds = append(seeds, string(body))
		}
	}
	for _, seed := range seeds {
		require.NoError(f, decodeQuickly([]byte(seed), new(submission)), "what Nomad's clients send takes the quick way")
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var quick, standard submission
		if decodeQuickly(body, &quick) == nil {
			require.NoError(t, decodeStrictly(body, &standard))
			require.Equal(t, standard, quick)
		}
	})
}

func TestReadingASubmissionAllocatesLittle(t *testing.T) {
	body := []byte(`{"Job": {"ID": "job-1", "Type": "batch", "Meta": {"team": "a"}, "TaskGroups": [{"Name": "group", "Tasks": [
		{"Name": "task", "Driver": "raw_exec", "Config": {"command": "/bin/true", "args": ["--input=1"]}, "Resources": {"CPU": 100}}]}]}}`)
	var faults error
	allocations := testing.AllocsPerRun(200, func() {
		s := new(submission)
		if faults = errors.Join(faults, decodeQuickly(body, s)); faults == nil {
			_, faults = jobspec.Consume(s.Job)
		}
	})
	require.NoError(t, faults)
	t.Logf("%v allocations", allocations)
	require.Less(t, allocations, 110.0)
}

func TestWhatOnlyTheStandardDecoderTakesMeansTheSameTheSlowWay(t *testing.T) {
	for _, body := range []string{
		`{"job": {"id": "a", "taskgroups": [{"tasks": [{"config": {"n": 9007199254740993}}]}]}, "enforceindex": true, "jobmodifyindex": 7}`,
		`{"Job": {"id": "a"}, "EnforceIndex": true, "JobModifyIndex": 0, "Namespace": "n", "Diff": true}`,
		`{"Job": {"ID": "a", "ID": "b", "Meta": {"k": "1", "k": "2"}}, "submission": {"Source": "text"}}`,
		`{"Job": {"ID": "\ud800", "Payload": [1, 2]}}`,
	} {
		require.Error(t, decodeQuickly([]byte(body), new(submission)), body)
		standard := new(submission)
		require.NoError(t, decodeStrictly([]byte(body), standard), body)
		slow, err := decodeSubmissionSlowly([]byte(body))
		require.NoError(t, err, body)
		require.Equal(t, standard, slow, body)
	}
}
