package httpapi

import (
	"encoding/json"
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
