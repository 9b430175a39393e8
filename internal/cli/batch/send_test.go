package batch

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func scenes(t *testing.T, count int, padding string) *File {
	var text strings.Builder
	text.WriteString("scene,frame_no\n")
	for i := range count {
		fmt.Fprintf(&text, "%d,%s\n", i%(count/2), padding) // Each row has a twin.
	}
	file, err := check(t, strings.NewReader(text.String()), api.Dispatch{})
	require.NoError(t, err)
	return file
}

// TestEachJobArrivesOnce has a server that dies part way through requests, freezes, sheds load and fills up.
func TestEachJobArrivesOnce(t *testing.T) {
	const count = 5000
	file := scenes(t, count, "")
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random, made := rand.New(rand.NewPCG(seed, 0)), map[string]string{}
			var reported []Result
			sender := Sender{Patience: time.Hour, Waiting: func(error) {}}
			sender.Report = func(results []Result) error { reported = append(reported, results...); return nil }
			sender.Dispatch = func(ctx context.Context, jobs []api.Dispatch) (results []api.DispatchResult, _ error) {
				fault := random.IntN(8)
				if fault == 0 {
					return nil, &api.Error{StatusCode: http.StatusTooManyRequests, RetryAfter: time.Second}
				}
				for _, job := range jobs {
					if made[job.IdempotencyToken] == "" && fault <= 4 && random.IntN(3) == 0 {
						results = append(results, api.DispatchResult{Error: "full", Status: http.StatusTooManyRequests})
						continue
					} else if made[job.IdempotencyToken] == "" {
						made[job.IdempotencyToken] = fmt.Sprint(job.Meta["scene"], "/", len(made))
					}
					results = append(results, api.DispatchResult{DispatchedJobID: made[job.IdempotencyToken]})
				}
				switch fault {
				case 1:
					return nil, &api.UnreachableError{Sent: true}
				case 2:
					<-ctx.Done()
					return nil, ctx.Err()
				}
				return results, nil
			}
			require.NoError(t, sender.Send(t.Context(), file.All("token")), "seed %d", seed)
			require.Len(t, made, count, "seed %d", seed)
			require.Len(t, reported, count, "seed %d", seed)
			for i, result := range reported {
				require.Equal(t, i+2, result.Line, "seed %d", seed)
				require.True(t, strings.HasPrefix(result.DispatchedJobID, fmt.Sprint(i%(count/2), "/")), "seed %d: %v", seed, result)
			}
		})
	}
}

func TestABatchThatIsGivenUpReportsWhatGotIn(t *testing.T) {
	file := scenes(t, 4, "")
	synctest.Test(t, func(t *testing.T) {
		var lines []int
		began := time.Now()
		sender := Sender{Patience: time.Minute, Waiting: func(error) {}}
		sender.Report = func(results []Result) error {
			for _, result := range results {
				lines = append(lines, result.Line)
			}
			return nil
		}
		sender.Dispatch = func(_ context.Context, jobs []api.Dispatch) (results []api.DispatchResult, _ error) {
			for _, job := range jobs {
				results = append(results, map[string]api.DispatchResult{
					"0": {Error: "full", Status: http.StatusTooManyRequests}, "1": {DispatchedJobID: "id"},
				}[job.Meta["scene"]])
			}
			return results, nil
		}
		assert.EqualError(t, sender.Send(t.Context(), file.All("token")), "no job has been taken for 1m0s: full")
		assert.Equal(t, []int{3, 5}, lines)
		assert.InDelta(t, time.Minute, time.Since(began), float64(longestPause))
	})
}

func TestRequestsStayWithinTheServersLimit(t *testing.T) {
	sent := 0
	sender := Sender{Report: func([]Result) error { return nil }}
	sender.Dispatch = func(_ context.Context, jobs []api.Dispatch) ([]api.DispatchResult, error) {
		body, err := json.Marshal(api.DispatchBatch{Jobs: jobs})
		assert.Less(t, len(body), 4<<20)
		sent += len(jobs)
		return make([]api.DispatchResult, len(jobs)), err
	}
	require.NoError(t, sender.Send(t.Context(), scenes(t, 40, strings.Repeat("<", 60<<10)).All("token")))
	assert.Equal(t, 40, sent)
}
