package state

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
)

// FramesBuffer is the least size of a bufio.Reader from which Frames reads nothing past the snapshot's end.
const FramesBuffer = 1 << 16

// Frames decodes a snapshot. Damage is yielded last, as an error, so no frame can be trusted until they have all been read.
func Frames(from io.Reader) iter.Seq2[*Frame, error] {
	return func(yield func(*Frame, error) bool) {
		in := frameReader{from: bufio.NewReaderSize(from, FramesBuffer)}
		if err := in.readAll(yield); err != nil {
			yield(nil, err)
		}
	}
}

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

// readAll yields the frames before the checksum.
func (r *frameReader) readAll(yield func(*Frame, error) bool) error {
	if magic, err := r.readBytes(len(snapshotMagic)); err != nil {
		return err
	} else if string(magic) != snapshotMagic {
		return errors.New("it is not an usher snapshot")
	}
	for {
		before := r.checksum
		frame, err := r.read()
		if err != nil {
			return err
		}
		if end, ok := frame.Item.(*Frame_Checksum); ok {
			if end.Checksum != before {
				return errors.New("its checksum does not match")
			}
			return nil
		}
		if !yield(frame, nil) {
			return nil
		}
	}
}
