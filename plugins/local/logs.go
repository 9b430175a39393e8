package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

const (
	followInterval = 50 * time.Millisecond
	// openPatience is how long a request waits for a session that is just starting.
	openPatience = 3 * time.Second
	// claimPatience is how long a follower waits for an allocation whose order
	// may still be on its way.
	claimPatience = 10 * time.Second
)

// Logs reads the files itself, so that readers cost the supervisor nothing.
func (l *local) Logs(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	dir := l.dir.Load()
	for began := time.Now(); dir == nil; dir = l.dir.Load() {
		if time.Since(began) > openPatience {
			return errors.New("this queue's logs are in a work_dir that the current leader cannot use")
		}
		time.Sleep(followInterval)
	}
	log := dir.Log(request.GetAllocationId(), request.GetTask(), request.GetStderr())
	offset := max(request.GetOffset(), 0)
	if request.GetFromEnd() {
		end, err := log.End()
		if err != nil {
			return err
		}
		offset = max(end-offset, 0)
		if err := allocator.LogAt(out, offset); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader := &logReader{Writer: out, offset: offset}
	if request.GetFollow() {
		// On a full disk there can be none, and the log must still be read.
		reader.bookmark, _ = log.Bookmark(ctx, offset)
	}
	for began := time.Now(); ; {
		// Output is saved before the end is, so one more copy gets all of it.
		last := !request.GetFollow() || ended(*dir, request, began)
		if err := log.CopyTo(reader, reader.offset); err != nil {
			return err
		} else if last {
			reader.bookmark.Remove()
			return nil
		}
		if !ctxtime.Sleep(ctx, followInterval) {
			return ctx.Err()
		}
	}
}

// logReader keeps a reader's place.
type logReader struct {
	io.Writer
	offset   int64
	bookmark *workdir.Bookmark // Nil unless it follows.
}

func (r *logReader) Write(data []byte) (int, error) {
	n, err := r.Writer.Write(data)
	r.offset += int64(n)
	r.bookmark.Move(r.offset)
	return n, err
}

func (r *logReader) At(offset int64) error {
	r.offset = offset
	return allocator.LogAt(r.Writer, offset)
}

// ended reports whether the task can print no more.
func ended(dir workdir.Dir, request *allocator.LogsRequest, began time.Time) bool {
	record, err := dir.ReadClaim(request.GetAllocationId())
	if err != nil {
		// With details, it did start, so its claim has expired.
		return !errors.Is(err, fs.ErrNotExist) || len(request.GetDetails()) > 0 || time.Since(began) > claimPatience
	}
	for _, task := range record.Status.GetTasks() {
		if task.GetName() == request.GetTask() && task.GetFinishedAt() != nil {
			return true
		}
	}
	return record.Status.GetState().Final()
}
