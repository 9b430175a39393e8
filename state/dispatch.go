package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/state/message"
)

const maxIdempotencyToken = 256

// PeriodicInfix stands between a periodic job's ID and a launch's time in the ID of a child.
const PeriodicInfix = "/periodic-"

func (c *Command_DispatchJob) apply(tx *transaction) (*Result, error) {
	parent, err := tx.findParameterized(c.DispatchJob.Namespace, c.DispatchJob.ParentId)
	if err != nil {
		return nil, err
	}
	return tx.dispatch(parent, c.DispatchJob)
}

// CheckIdempotencyToken refuses a token that cannot be a key.
func CheckIdempotencyToken(token string) error {
	if len(token) > maxIdempotencyToken || strings.ContainsRune(token, 0) {
		return Refuse(ErrInvalid, message.BadIdempotencyToken, maxIdempotencyToken)
	}
	return nil
}

func (v *View) findParameterized(namespace, id string) (*Job, error) {
	parent, err := v.FindJob(namespace, id)
	if err == nil && (!parent.IsParent() || parent.Spec.Parameterized == nil) {
		return nil, Refuse(ErrInvalid, message.NotParameterized, parent.Id)
	}
	return parent, err
}

func (tx *transaction) dispatch(parent *Job, request *DispatchJob) (*Result, error) {
	child := tx.newChild(parent, request.Id)
	child.Owner, child.Dispatch = tx.interner.sharedOwner(tx.caller.OwnerOfDispatch(parent)), request.Dispatch
	child.FixedTenant = cmp.Or(tx.callersTenant(), request.FixedTenant, parent.FixedTenant)
	if token := request.Dispatch.GetIdempotencyToken(); token != "" {
		if err := CheckIdempotencyToken(token); err != nil {
			return nil, err
		}
		if twin := tx.twinOf(child); twin != nil {
			return jobResult(twin), nil
		}
	}
	if err := parent.Spec.Parameterized.Check(request.Dispatch); err != nil {
		return nil, Refuse(ErrInvalid, "job %q %v", parent.Id, err)
	}
	if !strings.HasPrefix(request.Id, parent.Id+"/") {
		return nil, Refuse(ErrInvalid, message.BadChildID, request.Id)
	}
	if request.Dispatch.GetBatch() != "" && tx.header.Format < FormatOfOwners {
		request.Dispatch.Batch = "" // Older servers would keep no count of it.
	} else if err := tx.checkBatch(child); err != nil {
		return nil, err
	}
	tx.interner.shareDispatch(request.Dispatch)
	child.Priority = cmp.Or(request.Priority, child.Priority)
	return tx.submitChild(parent, child, Evaluation_REGISTER)
}

// maxFaults keeps a refusal short. Every server holds it in a receipt, and a batch may earn thousands.
const maxFaults = 4

// Check says what a dispatch lacks or must not bring, in words that follow "the job".
func (p *Parameterized) Check(dispatch *Dispatch) error {
	var faults []string
	switch given := len(dispatch.GetPayload()) > 0; {
	case p.Payload == Parameterized_REQUIRED && !given:
		faults = append(faults, message.PayloadRequired)
	case p.Payload == Parameterized_FORBIDDEN && given:
		faults = append(faults, message.PayloadForbidden)
	}
	for _, key := range p.MetaRequired {
		if _, ok := lookup(dispatch.GetMeta(), key); !ok && len(faults) <= maxFaults {
			faults = append(faults, fmt.Sprintf(message.MetaRequired, key))
		}
	}
	for _, pair := range dispatch.GetMeta() {
		if len(faults) <= maxFaults && !slices.Contains(p.MetaRequired, pair.Key) && !slices.Contains(p.MetaOptional, pair.Key) {
			faults = append(faults, fmt.Sprintf(message.MetaUnknown, pair.Key))
		}
	}
	if len(faults) > maxFaults {
		faults[maxFaults] = "so on"
	}
	if len(faults) > 0 {
		return Refuse(ErrInvalid, "%s", strings.Join(faults, ", and "))
	}
	return nil
}

func (c *Command_LaunchPeriodic) apply(tx *transaction) (*Result, error) {
	request := c.LaunchPeriodic
	parent, err := tx.FindJob(request.Namespace, request.ParentId)
	if err != nil {
		return nil, err
	}
	if !parent.IsParent() || parent.Spec.Periodic == nil {
		return nil, Refuse(ErrInvalid, message.NotPeriodic, parent.Id)
	}
	child := tx.newChild(parent, fmt.Sprint(parent.Id, PeriodicInfix, request.LaunchTime/int64(time.Second)))
	// A launch repeated after a restore then meets the claims of the first.
	child.SubmitTime = request.LaunchTime
	if request.Force {
		return tx.submitChild(parent, child, Evaluation_PERIODIC)
	}

	if !parent.OnTimetable() || request.LaunchTime <= parent.Children.LaunchTime {
		return &Result{}, nil
	}
	// The time counts as served even if no child comes of it, or it would be tried for ever.
	served := copyOf(parent)
	served.Children = copyOf(parent.Children)
	served.Children.LaunchTime = request.LaunchTime
	tx.putJob(parent, served)
	if parent.Spec.Periodic.ProhibitOverlap && parent.Children.Pending+parent.Children.Running > 0 {
		return &Result{Warnings: []string{message.Overlap}}, nil
	}
	result, err := tx.submitChild(served, child, Evaluation_PERIODIC)
	if err != nil {
		return &Result{Warnings: []string{err.Error()}}, nil
	}
	return result, nil
}

func (tx *transaction) newChild(parent *Job, id string) *Job {
	child := tx.newJob(parent.Namespace, id, parent.Id, parent.Spec)
	child.Priority, child.FixedTenant, child.Owner = parent.Priority, parent.FixedTenant, parent.Owner
	return child
}

func (tx *transaction) submitChild(parent, child *Job, trigger Evaluation_Trigger) (*Result, error) {
	switch {
	case parent.Stopped:
		return nil, Refuse(ErrConflict, message.ParentStopped, parent.Id)
	case parent.Held:
		return nil, Refuse(ErrConflict, message.ParentHeld, parent.Id)
	case tx.Job(child.Namespace, child.Id) != nil:
		return nil, Refuse(ErrConflict, message.ChildExists, child.Id)
	}
	warnings, err := tx.submit(nil, child, trigger, parent.Children.Endings)
	if err != nil {
		return nil, err
	}
	return jobResult(child, warnings...), nil
}
