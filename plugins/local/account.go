package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/supervisor"
)

func (c config) accounts() allocator.Accounts {
	switch {
	case c.User != "":
		return allocator.Accounts_ACCOUNTS_FIXED
	case os.Geteuid() == 0:
		return allocator.Accounts_ACCOUNTS_OWNER
	}
	return allocator.Accounts_ACCOUNTS_SERVER
}

var (
	errNoAccount = errors.New("has no Unix account to run tasks as; submit with a token made with -user, or set user in the queue's allocator block")
	errNotRoot   = errors.New("since the server is not root")
)

// accountFor returns whom an owner's tasks run as.
func (c config) accountFor(owner *allocator.Owner) (*account.Account, error) {
	switch {
	case c.User != "":
		return become(c.User)
	case owner.GetAccount() != "":
		return become(owner.GetAccount())
	case owner == nil || owner.GetAdmin():
		return account.Self(), nil
	}
	return nil, fmt.Errorf("its owner %q %w", owner.GetName(), errNoAccount)
}

// become finds an account that this server can run tasks as.
func become(name string) (*account.Account, error) {
	self := account.Self()
	if name == self.Name {
		return self, nil
	}
	found, err := account.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("cannot run tasks as %q: %w", name, errors.Unwrap(err))
	} else if found.UID != self.UID && self.UID != 0 {
		return nil, fmt.Errorf("cannot run tasks as %q, %w", name, errNotRoot)
	}
	return found, nil
}

func (c config) runAs(owner *allocator.Owner) supervisor.RunAs {
	found, err := c.accountFor(owner)
	if err != nil {
		lasting := errors.Is(err, account.ErrUnknown) || errors.Is(err, errNoAccount) || errors.Is(err, errNotRoot)
		return supervisor.RunAs{Refusal: err.Error(), Passing: !lasting}
	}
	as := supervisor.RunAs{Name: found.Name, Home: found.Home}
	if found.UID != account.Self().UID {
		as.User = &syscall.Credential{Uid: found.UID, Gid: found.GID, Groups: found.Groups}
	}
	return as
}

// assignAccounts returns a session whose allocations say whom they run as.
func (c config) assignAccounts(ctx context.Context, session allocator.Session) allocator.Session {
	session.Handover = proto.CloneOf(session.Handover)
	var unstarted []*allocator.Allocation
	for _, live := range session.Handover.GetLive() {
		if !live.GetStop() && live.GetStatus().GetState() == allocator.State_STATE_PENDING {
			unstarted = append(unstarted, live.GetAllocation())
		}
	}
	c.assign(unstarted)

	given, assigned := session.Orders, make(chan *allocator.Order)
	session.Orders = assigned
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case order, open := <-given:
				if !open {
					return
				}
				c.assign(order.GetStart())
				select {
				case assigned <- order:
				case <-ctx.Done():
				}
			}
		}
	}()
	return session
}

// assign asks once for each owner, so a directory server that is down costs a batch one wait.
func (c config) assign(allocations []*allocator.Allocation) {
	sealed := map[string]*allocator.Owner{}
	for _, allocation := range allocations {
		owner := allocation.GetOwner()
		key := fmt.Sprintf("%t %t %q %q", owner == nil, owner.GetAdmin(), owner.GetName(), owner.GetAccount())
		if sealed[key] == nil {
			sealed[key] = c.runAs(owner).Owner()
		}
		allocation.Owner = sealed[key]
	}
}
