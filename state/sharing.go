package state

// policies remembers the last retry policies seen. Nearly all jobs have the
// same, and a million copies would take a tenth of their memory.
type policies struct{ restart, reschedule *RetryPolicy }

// share makes a spec that is not yet in any view point to those, where its own are equal.
func (p *policies) share(spec *Spec) {
	for _, group := range spec.Groups {
		shareLast(&group.Restart, &p.restart)
		shareLast(&group.Reschedule, &p.reschedule)
	}
}

func shareLast(own, last **RetryPolicy) {
	switch {
	case *own == *last:
	case (*own).EqualVT(*last):
		*own = *last
	default:
		*last = *own
	}
}
