package cluster

import (
	"io"
	"time"

	"github.com/usher/usher/state"
)

// Summary is what a backup holds.
type Summary struct {
	ClusterID    string
	Format       uint32
	Epoch, Index uint64
	LastWrite    time.Time
	Queues       []string
	// Jobs counts them by status.
	Jobs                    map[string]int
	Allocations, Namespaces int
}

// Summarize reads a backup just as a restore would.
func Summarize(from io.Reader) (Summary, error) {
	store, err := ReadSnapshot(from)
	if err != nil {
		return Summary{}, err
	}
	view := store.View()
	header := view.Header()
	s := Summary{
		ClusterID: header.ClusterId, Format: header.Format, Epoch: header.Epoch, Index: header.Index,
		LastWrite: time.UnixMilli(header.AppliedAt).UTC(), Queues: []string{}, Jobs: map[string]int{},
	}
	for queue := range view.Queues() {
		s.Queues = append(s.Queues, queue.Config.Name)
	}
	for range view.Namespaces() {
		s.Namespaces++
	}
	for job := range view.Jobs(state.AllNamespaces, "", state.JobID{}) {
		s.Jobs[job.Status()]++
	}
	for range view.Allocations("", "") {
		s.Allocations++
	}
	return s, nil
}
