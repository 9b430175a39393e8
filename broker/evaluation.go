package broker

import "github.com/usher/usher/state"

// The back-off after an evaluation was not acknowledged, in milliseconds.
const (
	firstBackOff   = 100
	longestBackOff = 30_000
)

// Evaluation is a job that is out with the scheduler. It stays in the order
// meanwhile, since each allocation of a count is ranked afresh.
type Evaluation struct {
	serial uint64
	id     string
	nacks  int32
}

// backOff is a run of evaluations of one ID that were not acknowledged.
type backOff struct {
	id    string
	nacks int32
	until int64
}

// nackedTill returns the end of a job's back-off, or 0. A new evaluation ends it.
func (b *Broker) nackedTill(job *state.Job) int64 {
	known, ok := b.nacked[job.Serial]
	if ok && known.id != job.Evaluation.GetId() {
		delete(b.nacked, job.Serial)
		return 0
	}
	return known.until
}

// Dequeue hands out the evaluation of a candidate's job. A job has at most one out: until
// that is settled, asking again returns the same one.
func (b *Broker) Dequeue(job *state.Job) *Evaluation {
	if b.out[job.Serial] == nil {
		b.out[job.Serial] = &Evaluation{serial: job.Serial, id: job.Evaluation.GetId(), nacks: b.nacked[job.Serial].nacks}
	}
	return b.out[job.Serial]
}

// Ack says that the evaluation's placements were committed. A late or repeated call is ignored.
func (b *Broker) Ack(evaluation *Evaluation) {
	if b.settle(evaluation) {
		delete(b.nacked, evaluation.serial)
	}
}

// Nack says that they were not. The job comes back after a back-off that grows
// each time and never ends its tries, or at once if it has been evaluated anew.
func (b *Broker) Nack(evaluation *Evaluation) {
	if e := b.entries[evaluation.serial]; b.settle(evaluation) && e != nil {
		b.nacked[evaluation.serial] = backOff{evaluation.id, evaluation.nacks + 1, b.now + min(firstBackOff<<min(evaluation.nacks, 16), int64(longestBackOff))}
		b.refresh(e)
	}
}

// settle reports whether the evaluation was still out.
func (b *Broker) settle(evaluation *Evaluation) bool {
	if b.out[evaluation.serial] != evaluation {
		return false
	}
	delete(b.out, evaluation.serial)
	return true
}
