package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestAReceiverThatHangsHoldsNothingUp(t *testing.T) {
	t.Parallel()
	type posted struct{ Text, Event, Job, Outcome string }
	heard, wake := make(chan posted, 10), make(chan struct{})
	receivers := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var p posted
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&p))
		if r.URL.Path == "/hung" {
			select {
			case <-wake:
			case <-r.Context().Done():
				return
			}
		} else if p.Job == "rejected" {
			w.WriteHeader(http.StatusBadRequest)
		}
		heard <- p
	}))
	t.Cleanup(receivers.Close)
	r := startWith(t, fmt.Sprintf("notify \"hung\" { url = \"%s/hung\" }\nnotify \"chat\" { url = \"%[1]s/chat\" }\n", receivers.URL)+queueHCL("default", ""))
	run := func(id, script string, meta ...string) {
		r.submit(job(id, script, meta...))
		r.wait(id)
	}

	run("unheard", "true", "usher_notify", "hung")
	run("quiet", "true", "usher_notify", "chat", "usher_notify_on", "failure")
	run("rejected", "true", "usher_notify", "chat")
	run("<!channel>", "exit 3", "usher_notify", "chat", "usher_notify_on", "failure")
	require.Equal(t, "rejected", (<-heard).Job)
	require.Equal(t, posted{`Job &lt;!channel&gt; failed: task "task" exited with code 3`, "job.failed", "<!channel>", "failed"}, <-heard)

	close(wake)
	require.Equal(t, posted{"Job unheard succeeded", "job.ended", "unheard", "succeeded"}, <-heard)
	r.Await("all to be acknowledged", func(view *state.View) bool {
		for range view.Receivers() {
			return false
		}
		return true
	})

	_, _, err := r.jobs.Register(job("typo", "true", "usher_notify", "chta"), nil)
	require.ErrorContains(t, err, "choose one of chat, hung")
}
