package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"

	"github.com/armon/go-metrics"
	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// refusal is an error that knows its status.
type refusal struct {
	status  int
	message string
	header  http.Header
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse(http.StatusBadRequest, format, args...) }

func notFound(format string, args ...any) error { return refuse(http.StatusNotFound, format, args...) }

var statuses = []struct {
	kind   error
	status int
}{
	{state.ErrInvalid, http.StatusBadRequest},
	{state.ErrFormat, http.StatusBadRequest},
	{state.ErrDenied, http.StatusForbidden},
	{state.ErrNotFound, http.StatusNotFound},
	{state.ErrConflict, http.StatusConflict},
	{state.ErrLimit, http.StatusTooManyRequests},
	{leader.ErrUnavailable, http.StatusServiceUnavailable},
	{context.Canceled, http.StatusServiceUnavailable},
	{context.DeadlineExceeded, http.StatusServiceUnavailable},
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	if cluster.Unavailable(err) {
		return http.StatusServiceUnavailable
	}
	for _, known := range statuses {
		if errors.Is(err, known.kind) {
			return known.status
		}
	}
	return http.StatusInternalServerError
}

// fail answers as Nomad does: with plain text and no final newline.
func fail(logger hclog.Logger, w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	metrics.IncrCounterWithLabels([]string{"http", "refused"}, 1, []metrics.Label{{Name: "status", Value: strconv.Itoa(status)}})
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		logger.Error("request failed", "method", r.Method, "path", r.URL.EscapedPath(), "error", err)
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		maps.Copy(w.Header(), refused.header)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, err.Error())
}
