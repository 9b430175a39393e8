package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/usher/usher/plugins/allocator"
)

const (
	followInterval = 50 * time.Millisecond
	// claimPatience is how long a follower waits for an allocation whose order
	// may still be on its way.
	claimPatience = 10 * time.Second
)

// Logs reads the files itself, so that readers cost the supervisor nothing.
func (l *local) Logs(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	select {
	case <-l.opened:
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.dir == "" {
		return errors.New("this queue's logs are in a work_dir that the current leader cannot use")
	}
	log := l.dir.Log(request.GetAllocationId(), request.GetTask(), request.GetStderr())
	offset := max(request.GetOffset(), 0)
	if request.GetFromEnd() {
		end, err := log.End()
		if err != nil {
			return err
		}
		offset = max(end-offset, 0)
	}
	for began := time.Now(); ; {
		// Output is saved before the end is, so one more copy gets all of it.
		last := !request.GetFollow() || l.ended(request, began)
		var err error
		if offset, err = log.CopyTo(out, offset); err != nil || last {
			return err
		}
		select {
		case <-time.After(followInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ended reports whether the task can print no more.
func (l *local) ended(request *allocator.LogsRequest, began time.Time) bool {
	record, err := l.dir.ReadClaim(request.GetAllocationId())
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
