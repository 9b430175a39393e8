package state

import (
	"encoding/binary"
	"maps"

	"google.golang.org/protobuf/encoding/protowire"
)

// encodeJob stores a job as its queue, the number of the spec that it shares, or 0, and then the rest.
func encodeJob(job *Job, specs *sharedSpecs) []byte {
	stored, number := copyOf(job), uint64(0)
	if job.Spec.hasChildren() {
		stored.Spec, number = nil, specs.acquire(job.Spec)
	}
	if job.Evaluation != nil {
		stored.Evaluation = copyOf(job.Evaluation)
		stored.Evaluation.Namespace, stored.Evaluation.JobId = "", ""
	}
	size := stored.SizeVT()
	encoded := make([]byte, 0, len(job.Spec.Queue)+2*binary.MaxVarintLen64+size)
	encoded = binary.AppendUvarint(protowire.AppendString(encoded, job.Spec.Queue), number)
	_, err := stored.MarshalToSizedBufferVT(encoded[len(encoded) : len(encoded)+size])
	must(err)
	return encoded[:len(encoded)+size]
}

func cutQueue(encoded []byte) (queue, rest []byte) {
	queue, size := protowire.ConsumeBytes(encoded)
	return queue, encoded[size:]
}

func decodeJob(encoded []byte, specs map[uint64]*Spec) *Job {
	_, encoded = cutQueue(encoded)
	number, size := binary.Uvarint(encoded)
	job := &Job{Spec: specs[number]}
	must(job.UnmarshalVT(encoded[size:]))
	if job.Evaluation != nil {
		job.Evaluation.Namespace, job.Evaluation.JobId = job.Namespace, job.Id
	}
	return job
}

// sharedSpecs numbers the specs of archived children, and counts who uses each.
type sharedSpecs struct {
	bySpec map[*Spec]*ArchivedSpec
	last   uint64
	// byNumber is shared with views, unless it is a copy that none has seen yet.
	byNumber map[uint64]*Spec
	copied   bool
}

func (s *sharedSpecs) acquire(spec *Spec) uint64 {
	if s.bySpec[spec] == nil {
		s.add(&ArchivedSpec{Number: s.last + 1, Spec: spec})
	}
	s.bySpec[spec].Users++
	return s.bySpec[spec].Number
}

func (s *sharedSpecs) add(shared *ArchivedSpec) {
	s.bySpec[shared.Spec], s.own()[shared.Number], s.last = shared, shared.Spec, max(s.last, shared.Number)
}

// release takes any spec, shared or not.
func (s *sharedSpecs) release(spec *Spec) {
	if shared := s.bySpec[spec]; shared != nil {
		if shared.Users--; shared.Users == 0 {
			delete(s.bySpec, spec)
			delete(s.own(), shared.Number)
		}
	}
}

func (s *sharedSpecs) own() map[uint64]*Spec {
	if !s.copied {
		s.byNumber, s.copied = maps.Clone(s.byNumber), true
	}
	return s.byNumber
}

func (s *sharedSpecs) published() map[uint64]*Spec {
	s.copied = false
	return s.byNumber
}
