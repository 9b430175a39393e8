package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/usher/usher/state/message"
)

const (
	maxDrains = 10_000
	// maxDrainMs bounds how far off a drain may begin, and how long it may be.
	maxDrainMs = 10 * 366 * dayMs
)

// Until returns the queue time at which a drain ends, or Never.
func (d *Drain) Until() int64 { return cmp.Or(d.UntilAt, Never) }

// InForce reports whether a drain has begun and not ended.
func (d *Drain) InForce(now int64) bool { return d.FromAt <= now && now < d.Until() }

// Covers reports whether a drain is of a node, given by its ID and its name.
func (d *Drain) Covers(id, name string) bool { return d.Node == "" || d.Node == id || d.Node == name }

// LiveDrains returns those that have not ended, oldest first.
func (q *Queue) LiveDrains(now int64) []*Drain {
	return slices.DeleteFunc(slices.Clone(q.Drains), func(d *Drain) bool { return d.Until() <= now })
}

// drainedSince reports whether a drain has been added since an entry. A plan from before it would not keep out.
func (q *Queue) drainedSince(index uint64) bool {
	return len(q.Drains) > 0 && q.Drains[len(q.Drains)-1].Id > index
}

// Asking again for a drain that begins now and has no end changes the one that there is.
func (c *Command_StartDrain) apply(tx *transaction) (*Result, error) {
	request := c.StartDrain
	before, err := tx.FindQueue(request.Queue)
	if err != nil {
		return nil, err
	}
	drain, err := tx.drainOf(request)
	if err != nil {
		return nil, err
	}
	after := copyOf(before)
	after.Drains = before.LiveDrains(tx.now())
	same := slices.IndexFunc(after.Drains, func(d *Drain) bool {
		return d.Node == drain.Node && d.UntilAt == 0 && drain.UntilAt == 0 && d.InForce(tx.now()) && drain.InForce(tx.now())
	})
	switch {
	case same >= 0:
		was := after.Drains[same]
		drain.Id, drain.FromAt, drain.DeadlineAt, drain.Reason = was.Id, was.FromAt, cmp.Or(drain.DeadlineAt, was.DeadlineAt), cmp.Or(drain.Reason, was.Reason)
		drain.FromTime, after.Drains[same] = was.FromTime, drain
	case len(after.Drains) >= maxDrains:
		return nil, Refuse(ErrLimit, message.MaxDrains, request.Queue, maxDrains)
	default:
		drain.Id = tx.header.Index
		after.Drains = append(after.Drains, drain)
	}
	tx.putQueue(before, after)
	return &Result{Version: drain.Id}, nil
}

func (tx *transaction) drainOf(request *StartDrain) (*Drain, error) {
	var ahead int64
	if request.StartTime != 0 {
		ahead = time.Duration(request.StartTime).Milliseconds() - tx.wallMs()
	}
	length, deadline := request.DurationMs, request.GetDeadlineMs()
	switch {
	case ahead > maxDrainMs || length < 0 || length > maxDrainMs || deadline < 0 || deadline > maxDrainMs:
		return nil, Refuse(ErrInvalid, message.DrainOutOfRange)
	case length > 0 && ahead+length <= 0:
		return nil, Refuse(ErrInvalid, message.DrainIsPast)
	case length > 0 && deadline >= length:
		return nil, Refuse(ErrInvalid, message.DeadlineAfterDrain, Duration(deadline), Duration(length))
	}
	for _, text := range []string{request.Node, request.Reason} {
		if err := CheckName(text); err != nil && text != "" {
			return nil, Refuse(ErrInvalid, message.BadDrainText, err)
		}
	}
	drain := &Drain{Node: request.Node, FromAt: tx.now() + ahead, FromTime: cmp.Or(request.StartTime, tx.wall), Reason: request.Reason, Author: tx.caller.Name()}
	if length > 0 {
		drain.UntilAt = drain.FromAt + length
	}
	if request.DeadlineMs != nil {
		drain.DeadlineAt = max(1, drain.FromAt+deadline)
	}
	return drain, nil
}

func (c *Command_CancelDrain) apply(tx *transaction) (*Result, error) {
	before, err := tx.FindQueue(c.CancelDrain.Queue)
	if err != nil {
		return nil, err
	}
	after := copyOf(before)
	after.Drains = before.LiveDrains(tx.now())
	at := slices.IndexFunc(after.Drains, func(d *Drain) bool { return d.Id == c.CancelDrain.Id })
	if at < 0 {
		return nil, Refuse(ErrNotFound, message.NoSuchDrain, before.Config.Name, c.CancelDrain.Id)
	}
	after.Drains = slices.Delete(after.Drains, at, at+1)
	tx.putQueue(before, after)
	return &Result{Version: c.CancelDrain.Id}, nil
}
