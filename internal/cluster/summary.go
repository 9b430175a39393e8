package cluster

import (
	"io"
	"time"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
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

// Summarize reads a backup just as a restore would, but keeps nothing of what has finished.
func Summarize(from io.Reader) (Summary, error) {
	s, store := Summary{Queues: []string{}, Jobs: map[string]int{}}, state.NewStore(access.Guard)
	err := unpack(from, func(plain io.Reader) error {
		return store.RestoreFrames(func(yield func(*state.Frame, error) bool) {
			for frame, err := range state.Frames(plain) {
				if !yield(frame, err) {
					return
				}
				s.count(frame)
			}
		}, wholeOnly(func() (state.Archive, error) { return sink{}, nil }))
	})
	if err != nil {
		return Summary{}, kindError{state.ErrInvalid, err.Error()}
	}
	header := store.View().Header()
	s.ClusterID, s.Format, s.Epoch, s.Index = header.ClusterId, header.Format, header.Epoch, header.Index
	s.LastWrite = time.UnixMilli(header.AppliedAt).UTC()
	return s, nil
}

// count takes a frame that the store has accepted.
func (s *Summary) count(frame *state.Frame) {
	switch item := frame.Item.(type) {
	case *state.Frame_Queue:
		s.Queues = append(s.Queues, item.Queue.Config.Name)
	case *state.Frame_Namespace:
		s.Namespaces++
	case *state.Frame_Job:
		s.Jobs[item.Job.Status()]++
	case *state.Frame_Allocation:
		s.Allocations++
	}
}

// sink is an archive that is never read.
type sink struct{}

func (sink) Write([]state.Edit) state.ArchiveView { return nil }
func (sink) Discard()                             {}
