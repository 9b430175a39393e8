package yarn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
)

const (
	followInterval = 500 * time.Millisecond
	// followPatience is how long a follower waits for a node that does not answer, as while it restarts.
	followPatience = 2 * time.Minute
)

var (
	errNoLog       = errors.New("no such log")
	errUnreachable = errors.New("no answer")
)

var webClient = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 30 * time.Second
	return &http.Client{Transport: transport}
}()

// Logs reads a task's output from its NodeManager's web address.
func (y *yarn) Logs(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	log := &nodeLog{settings: y.settings, details: request.Details, name: "stdout", offset: max(request.Offset, 0), fromEnd: request.FromEnd}
	if request.Stderr {
		log.name = "stderr"
	}
	for answered := time.Now(); ; {
		// The status comes first: a task that had ended by then has written all it will.
		status := y.runner.Status(request.AllocationId)
		if status != nil {
			log.details = status.Details
		}
		switch err := log.copyNew(ctx, out); {
		case errors.Is(err, errNoLog) && status == nil:
			return fmt.Errorf("node %s has no %s of %s: the task never started, or its logs were deleted or aggregated; try `yarn logs -applicationId %s`",
				log.details[appmaster.DetailNode], log.name, log.details[appmaster.DetailContainer], log.details[appmaster.DetailApplication])
		case errors.Is(err, errUnreachable) && request.Follow && time.Since(answered) < followPatience:
		case err != nil && !errors.Is(err, errNoLog):
			return fmt.Errorf("reading the log from node %s: %w", log.details[appmaster.DetailNode], err)
		case !request.Follow || status == nil:
			return nil
		default:
			answered = time.Now()
		}
		if !ctxtime.Sleep(ctx, followInterval) {
			return ctx.Err()
		}
	}
}

// nodeLog is a reader's place in one log of a container.
type nodeLog struct {
	settings settings
	details  map[string]string
	name     string
	offset   int64
	fromEnd  bool
}

// copyNew copies what the log holds beyond the offset. A NodeManager serves a
// log's last N bytes, but cannot start at an offset, and the log may be growing.
func (l *nodeLog) copyNew(ctx context.Context, out io.Writer) error {
	if l.details[appmaster.DetailContainer] == "" {
		return nil
	}
	for tail := int64(0); ; {
		missing, err := l.copyTail(ctx, tail, out)
		if err != nil || missing == 0 {
			return err
		}
		tail = missing + tail + 4096 // With room for what is written meanwhile.
	}
}

// copyTail fetches the last tail bytes. If those do not reach back to the
// offset, it copies nothing and says how many bytes lie beyond the offset.
func (l *nodeLog) copyTail(ctx context.Context, tail int64, out io.Writer) (missing int64, err error) {
	address := url.URL{
		Scheme:   l.settings.webScheme,
		Host:     l.details[appmaster.DetailNodeWeb],
		Path:     "/ws/v1/node/containers/" + l.details[appmaster.DetailContainer] + "/logs/" + l.name,
		RawQuery: url.Values{"size": {strconv.FormatInt(-tail, 10)}, "user.name": {l.settings.user}}.Encode(),
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return 0, err
	}
	response, err := l.settings.fetch(request)
	if _, network := errors.AsType[*url.Error](err); network {
		return 0, fmt.Errorf("%w: %w", errUnreachable, err)
	} else if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return 0, errNoLog
	} else if response.StatusCode != http.StatusOK {
		return 0, errors.New(response.Status)
	}

	body := bufio.NewReader(response.Body)
	length, err := readLogHeader(body)
	if err != nil {
		return 0, err
	}
	if l.fromEnd {
		l.offset, l.fromEnd = max(length-l.offset, 0), false
		if err := allocator.LogAt(out, l.offset); err != nil {
			return 0, err
		}
	}
	start := max(length-tail, 0)
	if l.offset >= length {
		return 0, nil
	} else if l.offset < start {
		return length - l.offset, nil
	}
	if _, err := io.CopyN(io.Discard, body, l.offset-start); err != nil {
		return 0, err
	}
	copied, err := io.CopyN(out, body, length-l.offset) // A trailer follows.
	l.offset += copied
	return 0, err
}

// readLogHeader skips the lines before the content, and returns the log's full length.
func readLogHeader(body *bufio.Reader) (length int64, err error) {
	length = -1
	for range 16 {
		line, err := body.ReadSlice('\n')
		if err != nil {
			break
		}
		switch key, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":"); {
		case key == "LogLength":
			if length, err = strconv.ParseInt(value, 10, 64); err != nil {
				return 0, err
			}
		case key == "LogContents" && length >= 0:
			return length, nil
		}
	}
	return 0, errors.New("the answer is not a container's log")
}
