package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/jobspec"
)

func FuzzASubmissionReadsAsWithEncodingJSON(f *testing.F) {
	seeds := []string{
		`{"Job": {"ID": "a\u00e9", "Meta": {"k": null}, "Priority": -0, "TaskGroups": [null, {"Tasks": [{"KillTimeout": 5000000000}]}]}}`,
		`{"Job": {"TaskGroups": [{"Tasks": [{"Config": {"n": 9007199254740993, "deep": [{"x": 1.50}, null, true, []]}}]}]}, "Submission": {"Source": ""}}`,
		`{"job": {"id": "a", "taskgroups": [{"tasks": [{"config": {"n": 9007199254740993}}]}]}, "enforceindex": true, "jobmodifyindex": 7}`,
		`{"Job": {"ID": "a", "ID": "b", "Meta": {"k": "1", "k": "2"}}, "submission": {"Source": "text"}}`,
		`{"Job": {"ID": "\ud800", "Payload": [1, 2]}}`,
		`{"Job": {"Gone": "", "TaskGroups": [{"Count": 0, "Gone": null, "Meta": {"k": ""}}]}, "Token": null}`,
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
		_, err := decodeSubmission([]byte(seed))
		require.NoError(f, err, seed)
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var want submission
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if got, err := decodeSubmission(body); err == nil && decoder.Decode(&want) == nil && want.Job != nil {
			require.Equal(t, want.JobRegisterRequest, got.JobRegisterRequest)
		}
	})
}

func TestReadingASubmissionAllocatesLittle(t *testing.T) {
	body := []byte(`{"Job": {"ID": "job-1", "Type": "batch", "Meta": {"team": "a"}, "TaskGroups": [{"Name": "group", "Tasks": [
		{"Name": "task", "Driver": "raw_exec", "Config": {"command": "/bin/true", "args": ["--input=1"]}, "Resources": {"CPU": 100}}]}]}}`)
	var faults error
	allocations := testing.AllocsPerRun(200, func() {
		s, err := decodeSubmission(body)
		if faults = errors.Join(faults, err); faults == nil {
			_, faults = jobspec.Consume(s.Job)
		}
	})
	require.NoError(t, faults)
	t.Logf("%v allocations", allocations)
	require.Less(t, allocations, 110.0)
}

func TestOnlyTheSourceTextEscapesAJobsLimits(t *testing.T) {
	objects, text := strings.Repeat("{},", 50_000)+"{}", strings.Repeat("{", 1<<20)
	for body, want := range map[string]string{
		`{"Job": {"TaskGroups": [` + objects + `]}}`:            "more than 50000 objects",
		`{"Job": {"TaskGroups": [` + objects + `]}, "Job": {}}`: "more than 50000 objects",
		`{"TaskGroups": [` + objects + `]}`:                     "more than 50000 objects",
		`{"Job": {"ID": "` + text + `"}}`:                       "larger than the limit of 1 MiB",
	} {
		_, err := decodeSubmission([]byte(body))
		require.ErrorContains(t, err, want)
	}
	_, err := decodeSubmission([]byte(`{"Job": {}, "Submission": {"Source": "` + text + `"}}`))
	require.NoError(t, err)
}
