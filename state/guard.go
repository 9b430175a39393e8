package state

import (
	"fmt"

	"github.com/usher/usher/state/message"
)

// A Guard checks a command that names a caller against the very state that it is about to change,
// so that no revocation or change of owner can come between the two. Package access has the rules.
type Guard func(view *View, command *Command) (Caller, error)

// Caller is what a command needs to know of who gave it.
type Caller interface {
	// Bounds returns the tenant of its jobs and their highest priority. Either may be unset.
	Bounds() (tenant string, priority int32)
	Name() string
	Controls(view *View, job *Job) bool
	OwnerOfUpdate(job *Job) *Owner
	OwnerOfDispatch(parent *Job) *Owner
}

// itself is the caller of a command that names none: a server, which may do anything.
type itself struct{}

func (itself) Bounds() (string, int32)            { return "", 0 }
func (itself) Name() string                       { return "" }
func (itself) Controls(*View, *Job) bool          { return true }
func (itself) OwnerOfUpdate(job *Job) *Owner      { return job.GetOwner() }
func (itself) OwnerOfDispatch(parent *Job) *Owner { return parent.Owner }

func (s *Store) authorize(tx *transaction, command *Command) (err error) {
	switch tx.caller = (itself{}); {
	case len(command.TokenHash) == 0 && command.Caller == nil:
		return nil
	case s.guard == nil:
		panic("state: a store without a guard was given a caller's command")
	}
	tx.caller, err = s.guard(&tx.View, command)
	return err
}

func (tx *transaction) callersTenant() string {
	tenant, _ := tx.caller.Bounds()
	return tenant
}

// boundPriority lowers a job's priority to its caller's highest, and returns what the submitter should be told.
func (tx *transaction) boundPriority(job *Job) []string {
	asked := job.Priority
	if _, most := tx.caller.Bounds(); most > 0 && asked > most {
		job.Priority = most
		return []string{fmt.Sprintf(message.PriorityLowered, asked, most)}
	}
	return nil
}
