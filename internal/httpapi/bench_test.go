package httpapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

const clients = 64

// startFull starts a server with the default weights and no room.
func startFull(b *testing.B) *rig {
	r := startWith(b, queueHCL("default", usageWeight+`
weight "age" {
  weight  = 10
  max_age = "24h"
}
weight "size" {
  weight   = 10
  max_size = 64000
}`))
	r.occupy()
	r.submit(parameterized("sweep", "true"))
	return r
}

// concurrently shares count calls among the clients.
func concurrently(b *testing.B, count int, call func(i int64) error) {
	var next atomic.Int64
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for i := next.Add(1); i <= int64(count); i = next.Add(1) {
				if err := call(i); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
}

func send(client *http.Client, method, url string, body []byte) error {
	response, err := client.Do(must(http.NewRequest(method, url, bytes.NewReader(body))))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, must(io.ReadAll(response.Body)))
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// BenchmarkSubmit sets the rate over HTTP, whose clients share the process, beside that of calling the server directly.
func BenchmarkSubmit(b *testing.B) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	body := must(json.Marshal(map[string]any{"Job": job("ID-HERE", "true")}))
	const perBatch = 1000
	batch := must(json.Marshal(api.DispatchBatch{Jobs: slices.Repeat([]api.Dispatch{{Meta: map[string]string{"team": "a"}}}, perBatch)}))
	for _, way := range []struct {
		name   string
		submit func(r *rig, i int64) error
	}{
		{"register-without-http", func(r *rig, i int64) error {
			_, err := r.Server.Register(b.Context(), leader.Registration{Job: job(fmt.Sprint(i), "true"), RequestID: fmt.Sprint(i)})
			return err
		}},
		{"register", func(r *rig, i int64) error {
			return send(client, http.MethodPut, r.URL+"/v1/jobs", bytes.Replace(body, []byte("ID-HERE"), fmt.Append(nil, i), 1))
		}},
		{"batch", func(r *rig, i int64) error {
			if i%perBatch != 0 {
				return nil
			}
			return send(client, http.MethodPut, r.URL+batchPath, batch)
		}},
		{"dispatch", func(r *rig, _ int64) error {
			return send(client, http.MethodPut, r.URL+"/v1/job/sweep/dispatch", []byte(`{"Meta":{"team":"a"}}`))
		}},
	} {
		b.Run(way.name, func(b *testing.B) {
			r := startFull(b)
			b.ReportAllocs()
			b.ResetTimer()
			concurrently(b, b.N, func(i int64) error { return way.submit(r, i) })
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}

// BenchmarkRead shows that a read costs what its answer does, however many jobs wait.
func BenchmarkRead(b *testing.B) {
	r := startFull(b)
	waiting := 0
	for _, size := range []int{2000, 200_000} {
		concurrently(b, size-waiting, func(int64) error {
			_, err := r.Server.Dispatch(b.Context(), state.JobID{Namespace: "default", ID: "sweep"}, api.Dispatch{}, "")
			return err
		})
		waiting = size
		for _, query := range [][2]string{
			{"job", "/v1/job/sweep"},
			{"jobs-page", "/v1/jobs?per_page=20&prefix=sweep"},
			{"find-parent", "/v1/jobs?per_page=20&prefix=sweep&filter=" + url.QueryEscape(`ParentID == "" and ParameterizedJob is not nil`)},
			{"queue-page", "/v1/queue/jobs?per_page=20"},
			{"tenants", "/v1/queue/tenants"},
			{"evaluation", "/v1/evaluation/" + r.submit(job(fmt.Sprint("last-of-", size), "true")).EvalID},
		} {
			b.Run(fmt.Sprintf("%s/%d", query[0], size), func(b *testing.B) {
				require.NoError(b, send(http.DefaultClient, http.MethodGet, r.URL+query[1], nil))
				b.ReportAllocs()
				for b.Loop() {
					require.NoError(b, send(http.DefaultClient, http.MethodGet, r.URL+query[1], nil))
				}
			})
		}
	}
}
