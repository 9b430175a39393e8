package cluster

import (
	"io"
	"iter"

	"github.com/usher/usher/state"
)

// loadSnapshot is the store's Restore, with the decoding on a second processor.
func loadSnapshot(store *state.Store, from io.Reader, open state.OpenArchive) error {
	return store.RestoreFrames(readAhead(state.Frames(from)), open)
}

// framesAtOnce is how many pass from the decoder to the loader together.
const framesAtOnce = 512

type decoded struct {
	frame *state.Frame
	err   error
}

// readAhead yields what frames does, but runs it on a goroutine.
func readAhead(frames iter.Seq2[*state.Frame, error]) iter.Seq2[*state.Frame, error] {
	return func(yield func(*state.Frame, error) bool) {
		batches, abandoned := make(chan []decoded, 4), make(chan struct{})
		go sendBatches(frames, batches, abandoned)
		defer func() {
			// The caller may close the source as soon as this returns.
			close(abandoned)
			for range batches {
			}
		}()
		for batch := range batches {
			for _, next := range batch {
				if !yield(next.frame, next.err) {
					return
				}
			}
		}
	}
}

func sendBatches(frames iter.Seq2[*state.Frame, error], batches chan<- []decoded, abandoned <-chan struct{}) {
	defer close(batches)
	batch := make([]decoded, 0, framesAtOnce)
	for frame, err := range frames {
		if batch = append(batch, decoded{frame, err}); len(batch) < framesAtOnce {
			continue
		}
		batches <- batch
		select {
		case <-abandoned:
			return
		default:
			batch = make([]decoded, 0, framesAtOnce)
		}
	}
	batches <- batch
}
