package weights_test

import (
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

func TestWeightSeesEveryFieldOfTheRequest(t *testing.T) {
	now := weights.Instant{Queue: time.UnixMilli(1_001).UTC(), Wall: time.UnixMilli(2_002).UTC()}
	job := weights.Job{
		ID: "a", Namespace: "b", Tenant: "c", Meta: map[string]string{"k": "v"},
		Priority: 1, Size: 2, Count: 3, TimeLimit: 4 * time.Second, Waited: 5 * time.Millisecond,
	}
	var seen []any
	spy := weights.PerJob(func(now weights.Instant, job weights.Job) weights.Answer {
		seen = []any{now, job}
		return weights.Answer{Curve: curve.Flat(7), Reason: "why", AskAgain: time.Nanosecond}
	})
	for _, options := range [][]weights.Option{nil, {weights.IgnoreMeta()}} {
		client, err := weights.Open(spy, "", options...)
		require.NoError(t, err)
		answers, err := client.ScoreJobs(t.Context(), now, []weights.Job{job})
		require.NoError(t, err)
		require.Equal(t, []weights.Answer{{Curve: curve.Flat(1), Reason: "why", AskAgain: time.Second}}, answers)
		want := job
		if options != nil {
			want.Meta = nil
		}
		require.Equal(t, []any{now, want}, seen)
	}
}

func TestOneJobsFailureSparesTheRest(t *testing.T) {
	log.SetOutput(io.Discard)
	defer log.SetOutput(os.Stderr)
	client, err := weights.Open(weights.PerJob(func(_ weights.Instant, job weights.Job) weights.Answer {
		if job.ID == "refused" {
			return weights.Answer{Err: errors.New("no such project")}
		}
		return weights.Answer{Curve: curve.Flat(float64(1 / job.Count))}
	}), "")
	require.NoError(t, err)
	answers, err := client.ScoreJobs(t.Context(), weights.Instant{}, []weights.Job{{}, {ID: "refused"}, {Count: 1}})
	require.NoError(t, err)
	require.ErrorContains(t, answers[0].Err, "panic: runtime error: integer divide by zero")
	require.EqualError(t, answers[1].Err, "no such project")
	require.Equal(t, curve.Flat(1), answers[2].Curve)
}

func TestSettingsAreRefusedByAWeightThatHasNone(t *testing.T) {
	_, err := weights.Open(weights.Flat(func(weights.Job) float64 { return 0 }), "\nboost = 1")
	require.ErrorContains(t, err, "config:2,")
}

func TestSDKImportsNeitherRaftNorMemdb(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "go-plugin")
	require.NotRegexp(t, `raft|memdb|usher/(state|internal)`, string(deps))
}
