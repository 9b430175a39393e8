package yarn

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
)

// readLog reads from a node whose log is whatever content returns at the time.
func readLog(t *testing.T, request *allocator.LogsRequest, content func() string) (string, error) {
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/ws/v1/node/containers/container_1/logs/stdout" {
			http.NotFound(w, r)
			return
		}
		log := content()
		size, _ := strconv.Atoi(r.FormValue("size"))
		fmt.Fprintf(w, "Container: container_1 on node\nLogType:stdout\nLogLength:%d\nLogContents:\n%sEnd of LogType:stdout.\n", len(log), log[max(len(log)+size, 0):])
	}))
	defer node.Close()
	request.Details = map[string]string{"container": "container_1", "application": "application_1", "node_web": node.Listener.Addr().String()}
	var out bytes.Buffer
	err := (&yarn{settings: settings{webScheme: "http"}}).Logs(t.Context(), request, &out)
	return out.String(), err
}

func TestLogsFromAnyOffset(t *testing.T) {
	log := "LogLength:1\nLogContents:\n" + strings.Repeat("0123456789", 1000)
	for _, offset := range []int{0, 5, len(log) - 1, len(log), len(log) + 1} {
		got, err := readLog(t, &allocator.LogsRequest{Offset: int64(offset)}, func() string { return log })
		require.NoError(t, err)
		require.Equal(t, log[min(offset, len(log)):], got)
		got, err = readLog(t, &allocator.LogsRequest{Offset: int64(offset), FromEnd: true}, func() string { return log })
		require.NoError(t, err)
		require.Equal(t, log[max(len(log)-offset, 0):], got)
	}
}

func TestLogsMissNothingWhileTheyGrowFast(t *testing.T) {
	var whole strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&whole, i)
	}
	var length atomic.Int64
	got, err := readLog(t, &allocator.LogsRequest{Offset: 100}, func() string { return whole.String()[:length.Add(30_000)] })
	require.NoError(t, err)
	require.Equal(t, whole.String()[100:length.Load()], got)
}

func TestALogThatIsGoneSaysWhereToLook(t *testing.T) {
	_, err := readLog(t, &allocator.LogsRequest{Stderr: true}, nil)
	require.ErrorContains(t, err, "yarn logs -applicationId application_1")
}
