package httpapi_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"runtime"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
)

func TestProfiles(t *testing.T) {
	// Not in parallel: a process has one profiler.
	r := startWith(t, queueHCL("default", ""))
	unzipped := func(data []byte) string { return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))) }
	agent := r.nomad.Agent()
	assert.Contains(t, unzipped(must(agent.Lookup("heap", nomad.PprofOptions{GC: 1}, nil))), "inuse_space")
	assert.Contains(t, string(must(agent.Lookup("goroutine", nomad.PprofOptions{Debug: 2, Seconds: 1}, nil))), "serveProfile")

	for name, kind := range map[string]string{"profile": "cpu", "mutex": "contentions"} {
		answers := make(chan answer)
		for range 2 {
			go func() { answers <- r.call("GET", "/v1/agent/pprof/"+name+"?seconds=2", "") }()
		}
		refused, recorded := <-answers, <-answers
		assert.Equal(t, http.StatusConflict, refused.status)
		assert.Contains(t, unzipped([]byte(recorded.body)), kind)
	}
	assert.Zero(t, runtime.SetMutexProfileFraction(-1), "sampling is left on")

	for path, message := range map[string]string{
		"profile?seconds=301":  "over the limit of 300",
		"heap?seconds=301":     "over the limit of 300",
		"trace?seconds=-1":     "seconds must be a whole number",
		"heap?server_id=other": "profiles only itself",
		"cpu":                  "ask for one of profile, trace",
	} {
		got := r.call("GET", "/v1/agent/pprof/"+path, "")
		assert.NotEqual(t, http.StatusOK, got.status, path)
		assert.Contains(t, got.body, message)
	}
}
