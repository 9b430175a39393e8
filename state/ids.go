package state

import (
	"crypto/sha256"
	"encoding/hex"
)

// derivedID hashes its input into the form of a UUID, which Nomad's tools expect.
func derivedID(input []byte) string {
	sum := sha256.Sum256(input)
	id := make([]byte, 0, 36)
	for _, part := range [][]byte{sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]} {
		if len(id) > 0 {
			id = append(id, '-')
		}
		id = hex.AppendEncode(id, part)
	}
	return string(id)
}

// allocationID depends on nothing that a restored snapshot could decide
// differently, so a task that already ran meets its own claim at the engine.
// The submit time keeps apart versions that a restore has given the same number.
func allocationID(job *Job, group string, index, placements int32) string {
	return derivedID(numbered(key(job.Namespace, job.Id, group),
		uint64(job.SubmitTime), job.Version, uint64(index), uint64(placements)))
}
