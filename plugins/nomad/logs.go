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
	"github.com/usher/usher/plugins/internal/tracking"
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

	// fileSize is the size at which Nomad starts another file.
	fileSize int64
	// The next byte to copy: its file, its offset there, and its position in the whole.
	number           int
	offset, position int64
}

type logFile struct {
	number int
	size   int64
}

func (r *logReader) copy(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	offset, fromEnd := max(request.GetOffset(), 0), request.GetFromEnd()
	for sought, endSeen := false, false; ; {
		started, ended, err := r.taskState(ctx)
		if err != nil {
			return err
		}
		var files []logFile
		if started {
			if files, err = r.files(ctx); err != nil {
				return err
			}
		}
		if !sought && (len(files) > 0 || fromEnd) {
			sought = true
			r.seek(files, offset, fromEnd)
			if err := allocator.LogAt(out, r.position); err != nil {
				return err
			}
		}
		if err := r.copyFiles(ctx, files, out); err != nil {
			return err
		}
		// Nomad flushes a log just after its task ends, so a follower looks once more.
		if !r.follow || endSeen || !ctxtime.Sleep(ctx, followInterval) {
			return nil
		}
		endSeen = ended
	}
}

func (r *logReader) taskState(ctx context.Context) (started, ended bool, err error) {
	var a struct {
		alloc
		Job struct {
			TaskGroups []struct {
				Tasks []struct {
					Name      string
					LogConfig struct{ MaxFileSizeMB int64 }
				}
			}
		}
	}
	err = r.query(ctx, "/v1/allocation/"+r.alloc, &a)
	for _, group := range a.Job.TaskGroups {
		for _, task := range group.Tasks {
			if task.Name == r.task {
				r.fileSize = task.LogConfig.MaxFileSizeMB << 20
			}
		}
	}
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

// startOf is the position of a file whose forerunners Nomad has deleted. It takes
// them to have been full. One may have ended up to 64 KiB short, and then a reader who
// resumes gets a little again, but misses nothing.
func (r *logReader) startOf(file logFile) int64 { return int64(file.number) * r.fileSize }

func (r *logReader) seek(files []logFile, offset int64, fromEnd bool) {
	if len(files) == 0 {
		return
	}
	start := r.startOf(files[0])
	if fromEnd {
		offset = start - offset
		for _, file := range files {
			offset += file.size
		}
	}
	r.position = max(offset, start)
	for _, file := range files {
		if r.number, r.offset = file.number, r.position-start; r.offset < file.size {
			return
		}
		start += file.size
	}
}

func (r *logReader) copyFiles(ctx context.Context, files []logFile, out io.Writer) error {
	// finished is whether the file before was read to its end.
	finished := false
	for _, file := range files {
		if file.number > r.number {
			if r.number, r.offset = file.number, 0; !finished {
				r.position = max(r.position, r.startOf(file))
				if err := allocator.LogAt(out, r.position); err != nil {
					return err
				}
			}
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
			r.offset, r.position = r.offset+int64(len(chunk)), r.position+int64(len(chunk))
		}
		finished = r.offset >= file.size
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
		if err == nil || refused || failures == retries || !ctxtime.Sleep(ctx, tracking.RetryDelay(failures)) {
			return answer, err
		}
	}
}
