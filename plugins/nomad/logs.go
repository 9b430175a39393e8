package nomad

import (
	"cmp"
	"context"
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
	"github.com/usher/usher/plugins/internal/pause"
)

const (
	followInterval = 250 * time.Millisecond
	// orderPatience is how long a follower waits for an allocation whose order
	// may still be on its way.
	orderPatience = 10 * time.Second
	logsFolder    = "alloc/logs"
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
		engine: s.engine, alloc: url.PathEscape(details[detailAllocation]), task: request.GetTask(),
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
		if details[detailAllocation] != "" || !request.GetFollow() || !expected || !pause.For(ctx, followInterval) {
			return details
		}
	}
}

// logReader reads one stream of a task, whose files are numbered.
type logReader struct {
	engine              *engine
	alloc, task, prefix string
	options             api.QueryOptions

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
		if !request.GetFollow() || endSeen || !pause.For(ctx, followInterval) {
			return nil
		}
		endSeen = ended
	}
}

func (r *logReader) taskState(ctx context.Context) (started, ended bool, err error) {
	a, _, err := get[alloc](ctx, r.engine, "/v1/allocation/"+r.alloc, r.options)
	task := cmp.Or(a.TaskStates[r.task], new(api.TaskState))
	return !task.StartedAt.IsZero(), a.ended() || task.State == "dead", err
}

func (r *logReader) files(ctx context.Context) ([]logFile, error) {
	entries, _, err := get[[]api.AllocFileInfo](ctx, r.engine, "/v1/client/fs/ls/"+r.alloc+"?path="+logsFolder, r.options)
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
		if file.number < r.number || file.size <= r.offset {
			continue
		}
		query := url.Values{
			"path":   {logsFolder + "/" + r.prefix + strconv.Itoa(file.number)},
			"offset": {strconv.FormatInt(r.offset, 10)}, "limit": {strconv.FormatInt(file.size-r.offset, 10)},
		}
		body, err := r.engine.client.Raw().Response("/v1/client/fs/readat/"+r.alloc+"?"+query.Encode(), r.options.WithContext(ctx))
		if statusOf(err) == http.StatusNotFound {
			continue // It was rotated away meanwhile.
		} else if err != nil {
			return err
		}
		copied, err := io.Copy(out, body)
		body.Close()
		if r.offset += copied; err != nil {
			return err
		}
	}
	return nil
}
