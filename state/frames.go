package state

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

type frameReader struct {
	from     *bufio.Reader
	buffer   bytes.Buffer
	checksum uint32
}

// readBytes grows its buffer only as data arrives. The result is valid until the next call.
func (r *frameReader) readBytes(size int) ([]byte, error) {
	r.buffer.Reset()
	for r.buffer.Len() < size {
		chunk, err := r.from.Peek(min(size-r.buffer.Len(), r.from.Size()))
		if errors.Is(err, io.EOF) {
			return nil, errors.New("it ends too soon")
		} else if err != nil {
			return nil, err
		}
		r.buffer.Write(chunk)
		_, _ = r.from.Discard(len(chunk)) // Peeked bytes are buffered, so this cannot fail.
	}
	r.checksum = crc32.Update(r.checksum, castagnoli, r.buffer.Bytes())
	return r.buffer.Bytes(), nil
}

func (r *frameReader) read() (*Frame, error) {
	data, err := r.readBytes(4)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(data)
	if size > maxFrame {
		return nil, fmt.Errorf("it claims an item of %d bytes", size)
	}
	if data, err = r.readBytes(int(size)); err != nil {
		return nil, err
	}
	frame := new(Frame)
	return frame, frame.UnmarshalVT(data)
}

// framesAtOnce is how many pass from the decoder to the loader together.
const framesAtOnce = 512

// frames yields the frames before the checksum, and then any error. It decodes
// ahead on a goroutine, the only one in this package: that halves the time of
// a restart, and changes nothing of the result.
func (r *frameReader) frames(yield func(*Frame, error) bool) {
	batches, abandoned := make(chan []*Frame, 4), make(chan struct{})
	var err error
	go func() {
		defer close(batches)
		for ended := false; !ended; {
			var batch []*Frame
			batch, ended, err = r.readBatch()
			select {
			case batches <- batch:
			case <-abandoned:
				return
			}
		}
	}()
	defer func() {
		// The caller may close the source as soon as this returns.
		close(abandoned)
		for range batches {
		}
	}()
	for batch := range batches {
		for _, frame := range batch {
			if !yield(frame, nil) {
				return
			}
		}
	}
	if err != nil {
		yield(nil, err)
	}
}

func (r *frameReader) readBatch() (batch []*Frame, ended bool, err error) {
	for len(batch) < framesAtOnce {
		before := r.checksum
		frame, err := r.read()
		if err != nil {
			return batch, true, err
		}
		if end, ok := frame.Item.(*Frame_Checksum); ok {
			if end.Checksum != before {
				err = errors.New("its checksum does not match")
			}
			return batch, true, err
		}
		batch = append(batch, frame)
	}
	return batch, false, nil
}
