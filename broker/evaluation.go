package broker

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

// Dequeue hands out a candidate's evaluation. A job has at most one out: until
// that is settled, asking again returns the same one.
func (b *Broker) Dequeue(candidate Candidate) *Evaluation {
	job := candidate.Job
	if b.out[job.Serial] == nil {
		b.out[job.Serial] = &Evaluation{serial: job.Serial, id: job.Evaluation.GetId(), nacks: candidate.entry.nacks}
	}
	return b.out[job.Serial]
}

// Ack says that the evaluation's placements were committed. A late or repeated call is ignored.
func (b *Broker) Ack(evaluation *Evaluation) {
	if e := b.settle(evaluation); e != nil {
		e.nacks = 0
	}
}

// Nack says that they were not. The job comes back after a back-off that grows
// each time and never ends its tries, or at once if it has been evaluated anew.
func (b *Broker) Nack(evaluation *Evaluation) {
	if e := b.settle(evaluation); e != nil {
		e.nacks = evaluation.nacks + 1
		e.nackedTill = b.now + min(firstBackOff<<min(evaluation.nacks, 16), int64(longestBackOff))
		b.update(e, e.job)
	}
}

// settle returns the entry that still waits under the evaluation, if there is one.
func (b *Broker) settle(evaluation *Evaluation) *entry {
	if b.out[evaluation.serial] != evaluation {
		return nil
	}
	delete(b.out, evaluation.serial)
	if e := b.entries[evaluation.serial]; e != nil && e.job.Evaluation.GetId() == evaluation.id {
		return e
	}
	return nil
}
