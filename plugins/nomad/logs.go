package nomad

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
)

const (
	followInterval = 250 * time.Millisecond
	// orderPatience is how long a follower waits for an allocation whose order
	// may still be on its way.
	orderPatience = 10 * time.Second
	logsFolder    = "alloc/logs"
	// logChunk is how much is fetched at once. It is passed on only afterwards,
	// so that a slow reader holds no connection.
	logChunk = 1 << 20
	// logCallTimeout keeps a node that hangs from holding up other nodes' readers for long.
	logCallTimeout = 15 * time.Second
	// Nomad may fail a reader so many times in a row: for some seconds, or a follower for two minutes.
	readerRetries, followerRetries = 6, 45
)

// Logs reads the task's log files through Nomad's servers. Nomad's own way to
// follow a log never ends, and cannot say whether it has sent everything.
func (n *nomad) Logs(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	s := n.session.Load()
	if s == nil {
		return errors.New("the queue is not connected to Nomad yet")
	}
	details := s.awaitPlacement(ctx, request)
	if details[detailAllocation] == "" {
		return ctx.Err()
	}
	stream := "stdout"
	if request.GetStderr() {
		stream = "stderr"
	}
	reader := &logReader{
		engine: s.logs, follow: request.GetFollow(), alloc: url.PathEscape(details[detailAllocation]), task: request.GetTask(),
		prefix: request.GetTask() + "." + stream + ".", options: api.QueryOptions{Namespace: details[detailNamespace]},
	}
	if err := reader.copy(ctx, request, out); statusOf(err) == http.StatusNotFound {
		return errors.New("the logs are gone: Nomad has collected the allocation's files")
	} else if err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot read the logs from Nomad: %s", reason(err))
	}
	return ctx.Err()
}

// awaitPlacement returns details with no allocation if there is none to wait for.
func (s *session) awaitPlacement(ctx context.Context, request *allocator.LogsRequest) map[string]string {
	if request.GetDetails()[detailAllocation] != "" {
		return request.GetDetails()
	}
	for began := time.Now(); ; {
		details, live := s.details(request.GetAllocationId())
		expected := live || details == nil && len(request.GetDetails()) == 0 && time.Since(began) < orderPatience
		if details[detailAllocation] != "" || !request.GetFollow() || !expected || !ctxtime.Sleep(ctx, followInterval) {
			return details
		}
	}
}

// logReader reads one stream of a task, whose files are numbered.
type logReader struct {
	engine              *engine
	alloc, task, prefix string
	options             api.QueryOptions
	follow              bool

	// The next byte to copy.
	number int
	offset int64
}

type logFile struct {
	number int
	size   int64
}

func (r *logReader) copy(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	for first, endSeen := true, false; ; first = false {
		started, ended, err := r.taskState(ctx)
		if err != nil {
			return err
		}
		if started {
			files, err := r.files(ctx)
			if err != nil {
				return err
			}
			if first {
				r.seek(files, max(request.GetOffset(), 0), request.GetFromEnd())
			}
			if err := r.copyFiles(ctx, files, out); err != nil {
				return err
			}
		}
		// Nomad flushes a log just after its task ends, so a follower looks once more.
		if !r.follow || endSeen || !ctxtime.Sleep(ctx, followInterval) {
			return nil
		}
		endSeen = ended
	}
}

func (r *logReader) taskState(ctx context.Context) (started, ended bool, err error) {
	var a alloc
	err = r.query(ctx, "/v1/allocation/"+r.alloc, &a)
	task := cmp.Or(a.TaskStates[r.task], new(api.TaskState))
	return !task.StartedAt.IsZero(), a.ended() || task.State == "dead", err
}

func (r *logReader) files(ctx context.Context) ([]logFile, error) {
	var entries []api.AllocFileInfo
	err := r.query(ctx, "/v1/client/fs/ls/"+r.alloc+"?path="+logsFolder, &entries)
	var files []logFile
	for _, entry := range entries {
		suffix, ours := strings.CutPrefix(entry.Name, r.prefix)
		if number, err := strconv.Atoi(suffix); ours && err == nil {
			files = append(files, logFile{number, entry.Size})
		}
	}
	slices.SortFunc(files, func(a, b logFile) int { return cmp.Compare(a.number, b.number) })
	return files, err
}

// seek counts over the files that Nomad has kept.
func (r *logReader) seek(files []logFile, offset int64, fromEnd bool) {
	if fromEnd {
		offset = -offset
		for _, file := range files {
			offset += file.size
		}
	}
	for _, file := range files {
		if r.number, r.offset = file.number, max(offset, 0); offset < file.size {
			return
		}
		offset -= file.size
	}
}

func (r *logReader) copyFiles(ctx context.Context, files []logFile, out io.Writer) error {
	for _, file := range files {
		if file.number > r.number {
			r.number, r.offset = file.number, 0
		}
		for file.number == r.number && r.offset < file.size {
			query := url.Values{
				"path":   {logsFolder + "/" + r.prefix + strconv.Itoa(file.number)},
				"offset": {strconv.FormatInt(r.offset, 10)}, "limit": {strconv.FormatInt(min(file.size-r.offset, logChunk), 10)},
			}
			chunk, err := r.fetch(ctx, "/v1/client/fs/readat/"+r.alloc+"?"+query.Encode())
			if statusOf(err) == http.StatusNotFound || err == nil && len(chunk) == 0 {
				break // It was rotated away meanwhile.
			} else if err != nil {
				return err
			}
			if _, err := out.Write(chunk); err != nil {
				return err
			}
			r.offset += int64(len(chunk))
		}
	}
	return nil
}

func (r *logReader) query(ctx context.Context, path string, into any) error {
	answer, err := r.fetch(ctx, path)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// fetch reads a whole answer. It rides out an agent that is crowded or restarting.
func (r *logReader) fetch(ctx context.Context, path string) (answer []byte, err error) {
	retries := readerRetries
	if r.follow {
		retries = followerRetries
	}
	for failures := 0; ; failures++ {
		err = r.engine.call(ctx, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, logCallTimeout)
			defer cancel()
			body, err := r.engine.client.Raw().Response(path, r.options.WithContext(ctx))
			if err != nil {
				return err
			}
			defer body.Close()
			answer, err = io.ReadAll(body)
			return err
		})
		status := statusOf(err)
		refused := status/100 == 4 && status != http.StatusTooManyRequests
		if err == nil || refused || failures == retries || !ctxtime.Sleep(ctx, retryDelay(failures)) {
			return answer, err
		}
	}
}
