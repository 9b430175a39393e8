package httpapi_test

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"testing"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/state"
)

// An old view keeps every page that has changed since, and the archive's files of its time.
func TestNothingThatWaitsKeepsAnOldView(t *testing.T) {
	r := start(t, "")
	store := r.Server.Store()
	var mu sync.Mutex
	var views []weak.Pointer[state.View]
	first, cancel := store.Subscribe(func(changes *state.Changes) {
		mu.Lock()
		defer mu.Unlock()
		views = append(views, weak.Make(changes.View))
	})
	defer cancel()
	mu.Lock()
	views = append(views, weak.Make(first))
	mu.Unlock()

	r.submit(job("talks", "echo hello; "+forever))
	r.awaitRunning("talks")
	r.submit(job("waits", forever))
	for _, path := range []string{
		"/v1/event/stream", "/v1/client/fs/logs/" + r.allocationOf("talks").ID + "?task=task&type=stdout&follow=true",
		"/v1/queue/jobs", "/v1/job/waits/explain", "/v1/queue/tenants",
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, r.URL+path, nil))
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode, path)
	}
	for i := range 3 {
		r.submit(job(fmt.Sprint("later-", i), forever))
	}
	testbinary.Wait(t, "all views but the latest to go", func() bool {
		runtime.GC()
		mu.Lock()
		defer mu.Unlock()
		views = slices.DeleteFunc(views, func(view weak.Pointer[state.View]) bool { return view.Value() == nil })
		return len(views) == 1
	})
}
