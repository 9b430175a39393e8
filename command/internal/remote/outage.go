package remote

import (
	"errors"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
)

// outagePatience is how long a command that waits bears with servers that do not answer.
const outagePatience = 2 * time.Minute

// Persist repeats a read for as long as the servers may just be restarting or electing a leader.
func Persist[T any](cmd *cobra.Command, read func() (T, error)) (T, error) {
	const pause = 250 * time.Millisecond
	var outageBegan time.Time
	for {
		asked := time.Now()
		answer, err := read()
		if !IsOutage(err) {
			return answer, err
		}
		// A read that blocked for long had reached a server, so this outage is a new one.
		if outageBegan.IsZero() || time.Since(asked) > outagePatience/4 {
			outageBegan = time.Now()
			console.Note(cmd, "Lost the server; still trying.")
		}
		if time.Since(outageBegan) > outagePatience {
			return answer, err
		}
		time.Sleep(pause)
	}
}

func IsOutage(err error) bool {
	err = api.Cause(err)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.StatusCode == http.StatusServiceUnavailable
	}
	_, unreachable := errors.AsType[*api.UnreachableError](err)
	return unreachable || errors.Is(err, ErrLogCut)
}

var ErrLogCut = errors.New("the log was cut off")
