package state

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// asUUID gives a hash the form that Nomad's tools expect.
func asUUID(sum [sha256.Size]byte) string {
	id := make([]byte, 0, 36)
	for _, part := range [][]byte{sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]} {
		if len(id) > 0 {
			id = append(id, '-')
		}
		id = hex.AppendEncode(id, part)
	}
	return string(id)
}

// evaluationID begins with the sequence, so that a flood writes to one end of
// the index and not all over it, and so that the short forms of IDs differ.
func evaluationID(sequence uint64, wall int64) string {
	sum := sha256.Sum256(numbered(make([]byte, 0, 16), sequence, uint64(wall)))
	binary.BigEndian.PutUint32(sum[:], uint32(sequence))
	return asUUID(sum)
}

// allocationID depends on nothing that a restored snapshot could decide
// differently, so a task that already ran meets its own claim at the engine.
// The submit time keeps apart versions that a restore has given the same number.
func allocationID(job *Job, group string, index, placements int32) string {
	return asUUID(sha256.Sum256(numbered(key(job.Namespace, job.Id, group),
		uint64(job.SubmitTime), job.Version, uint64(index), uint64(placements))))
}
