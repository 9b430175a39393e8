package raftlog

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/usher/usher/internal/lib/durable"
)

const (
	magic       = "usherlog"
	format      = 1
	segmentHead = len(magic) + 12
	frameHead   = 12
	// Not ".log": scripts that tidy a disk delete those.
	suffix = ".wal"

	// The last segment is filled with zeros ahead of its frames, by up to this
	// much. A sync within those has no blocks to allot, and takes half the time.
	minZeros = 32 << 10
	maxZeros = 1 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	allZeros   [maxZeros]byte
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// segment is one file of the log.
type segment struct {
	file   durable.File
	number uint32
	salt   uint32
	// end is where the next frame goes, and size where the zeros after it stop.
	end, size int
}

func segmentPath(dir string, number uint32) string {
	return filepath.Join(dir, fmt.Sprintf("%010d%s", number, suffix))
}

// createSegment makes a segment appear whole, with its first frame.
func createSegment(disk durable.Disk, dir string, number uint32, frame []byte) (*segment, error) {
	var salt [4]byte
	_, _ = rand.Read(salt[:]) // It never fails.
	s := &segment{number: number, salt: order.Uint32(salt[:]), end: segmentHead}
	head := append(order.AppendUint32([]byte(magic), format), salt[:]...)
	content := append(order.AppendUint32(head, checksum(head)), s.seal(frame)...)
	s.end, s.size = len(content), len(content)
	err := disk.Replace(segmentPath(dir, number), content)
	if err == nil {
		s.file, err = disk.Open(segmentPath(dir, number), os.O_RDWR)
	}
	return s, err
}

// newFrame begins a frame in a buffer. The rest of the record is appended to it.
func newFrame(buffer []byte, kind byte) []byte {
	return append(append(buffer[:0], make([]byte, frameHead)...), kind)
}

// seal fills in the head of the frame that is to go at the end.
func (s *segment) seal(frame []byte) []byte {
	order.PutUint32(frame, uint32(len(frame)-frameHead))
	order.PutUint32(frame[4:], checksum(frame[frameHead:]))
	order.PutUint32(frame[8:], s.headChecksum(frame, s.end))
	return frame
}

func (s *segment) headChecksum(head []byte, offset int) uint32 {
	return crc32.Update(s.salt^uint32(offset), castagnoli, head[:8])
}

// append returns once a frame is on disk, with the offset of its record.
func (s *segment) append(frame []byte, sync func(durable.File) error) (offset int, err error) {
	if err = s.write(frame); err == nil {
		err = sync(s.file)
	}
	if err != nil {
		// After a failed sync the kernel still shows the frame, but never writes it: a restart would build on it.
		_ = s.trim() // The first error names the cause.
		return 0, err
	}
	offset, s.end = s.end+frameHead, s.end+len(frame)
	return offset, nil
}

func (s *segment) write(frame []byte) error {
	end := s.end + len(frame)
	if _, err := s.file.WriteAt(s.seal(frame), int64(s.end)); err != nil || end <= s.size {
		return err
	}
	zeros, err := s.file.WriteAt(allZeros[:min(max(end, minZeros), maxZeros)], int64(end))
	s.size = end + zeros
	return err
}

// trim drops whatever follows the frames, and syncs them.
func (s *segment) trim() error {
	s.size = s.end
	return errors.Join(s.file.Truncate(int64(s.end)), s.file.Sync())
}

// load reads a segment's head, and passes each record to play with its offset.
func (s *segment) load(content []byte, last bool, play func(record []byte, offset int) bool) error {
	if len(content) < segmentHead || !bytes.HasPrefix(content, []byte(magic)) || checksum(content[:segmentHead-4]) != order.Uint32(content[segmentHead-4:]) {
		return s.damaged(0)
	}
	if found := order.Uint32(content[len(magic):]); found != format {
		return fmt.Errorf("%s has format %d, and this usher reads format %d: run the newer version", s.file.Name(), found, format)
	}
	s.salt, s.end = order.Uint32(content[len(magic)+4:]), segmentHead
	for s.hasFrameAt(content, s.end) {
		start := s.end + frameHead
		end := start + int(order.Uint32(content[s.end:]))
		if end > len(content) || checksum(content[start:end]) != order.Uint32(content[s.end+4:]) {
			break
		}
		if !play(content[start:end], start) {
			return s.damaged(s.end)
		}
		s.end = end
	}
	// The first frame came with the file, so no crash can have torn it.
	if s.end == segmentHead || !last && s.end < len(content) {
		return s.damaged(s.end)
	}
	for later := s.end + 1; later < len(content); later++ {
		if s.hasFrameAt(content, later) {
			return s.damaged(s.end)
		}
	}
	return nil
}

// hasFrameAt goes by a frame's head alone.
func (s *segment) hasFrameAt(content []byte, offset int) bool {
	head := content[offset:]
	return len(head) >= frameHead && order.Uint32(head) > 0 && order.Uint32(head[8:]) == s.headChecksum(head, offset)
}

func (s *segment) damaged(offset int) error {
	return fmt.Errorf("%w: %s, at byte %d", ErrDamaged, s.file.Name(), offset)
}
