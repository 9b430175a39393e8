package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"syscall"

	"github.com/usher/usher/plugins/allocator"
)

// RunAs says whom an allocation's tasks run as. The plugin looks that up, since
// a lookup starts processes, and the supervisor's only children are tasks.
type RunAs struct {
	// User is nil for the server's own account.
	User *syscall.Credential `json:"user,omitempty"`
	Name string              `json:"name,omitempty"`
	// Home is empty if the account has no entry.
	Home string `json:"home,omitempty"`

	// Refusal says why there is no account, and Passing that a later try may find one.
	Refusal string `json:"refusal,omitempty"`
	Passing bool   `json:"passing,omitempty"`
}

// Owner is how it travels to the supervisor: in place of the allocation's owner.
func (r RunAs) Owner() *allocator.Owner {
	encoded, _ := json.Marshal(r) // It holds only text and numbers.
	return &allocator.Owner{Account: string(encoded)}
}

var errLookup = errors.New("accounts cannot be looked up just now")

func runAsOf(allocation *allocator.Allocation) (RunAs, error) {
	var as RunAs
	switch err := json.Unmarshal([]byte(allocation.GetOwner().GetAccount()), &as); {
	case err != nil:
		return as, fmt.Errorf("the plugin named no account to run it as: %w", err)
	case as.Passing:
		return as, fmt.Errorf("%w: %s", errLookup, as.Refusal)
	case as.Refusal != "":
		return as, errors.New(as.Refusal)
	}
	return as, nil
}

func (r RunAs) env() map[string]string {
	if r.Home == "" {
		return map[string]string{}
	}
	return map[string]string{"HOME": r.Home, "USER": r.Name, "LOGNAME": r.Name}
}
