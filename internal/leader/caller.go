package leader

import (
	"context"

	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

type callerKey struct{}

// As returns a context under which every command names a caller, which the state then holds it to.
func As(ctx context.Context, caller access.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Caller returns the caller that As put in ctx, or else the server itself.
func Caller(ctx context.Context) access.Caller {
	caller, _ := ctx.Value(callerKey{}).(access.Caller)
	return caller
}

// checkAccount refuses a job that its queue's allocator could not run as its owner. It returns the
// format that the command needs: in an older one the job would have no owner, and run as the server.
func checkAccount(owner *state.Owner, queue string, capabilities *allocator.Capabilities) (format uint32, err error) {
	const orUser = "or to set user in the queue's allocator block"
	switch server := account.Self().Name; {
	case capabilities.GetAccounts() == allocator.Accounts_ACCOUNTS_FIXED || owner == nil:
		return 0, nil
	case owner.Account == "" && owner.Admin, owner.Account == server:
		return 0, nil
	case owner.Account == "":
		return 0, refuse(state.ErrDenied, "Permission denied: queue %q runs each task as its owner's account, and the token names none: "+
			"ask an admin for a token with -user, %s", queue, orUser)
	case capabilities.Accounts == allocator.Accounts_ACCOUNTS_SERVER:
		return 0, refuse(state.ErrDenied, "Permission denied: queue %q runs each task as its owner's account, and a server that runs as %s cannot become %s: "+
			"ask an admin to run it as root, %s", queue, server, owner.Account, orUser)
	}
	if _, err := account.Lookup(owner.Account); err != nil {
		return 0, refuse(state.ErrDenied, "Permission denied: queue %q runs each task as its owner's account: %v; ask an admin to add it, %s", queue, err, orUser)
	}
	return state.FormatOfOwners, nil
}

// checkChildAccount is checkAccount for a dispatch. It leaves a parent that the caller cannot dispatch for the state to refuse.
func (s *Server) checkChildAccount(ctx context.Context, parent state.JobID) (format uint32, err error) {
	view, caller := s.store.View(), Caller(ctx)
	job := view.Job(parent.Namespace, parent.ID)
	if job == nil || job.Finished() || !caller.Opens(view, job) {
		// It could be registered before the dispatch is applied.
		return formatFor(caller), nil
	}
	q, err := s.queue(ctx, job.Spec.Queue)
	if err != nil {
		return 0, err
	}
	_, capabilities, err := q.runner.capabilities(ctx)
	if err != nil {
		return 0, err
	}
	return checkAccount(caller.OwnerOfDispatch(job), q.name, capabilities)
}

func formatFor(caller access.Caller) uint32 {
	if caller.IsAdmin() {
		return 0
	}
	return state.FormatOfOwners
}
