package state

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for errors.Is. A refused command changes nothing.
var (
	ErrInvalid  = errors.New("invalid request")
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
	// ErrDenied refuses what a token does not allow.
	ErrDenied = errors.New("permission denied")
	// ErrLimit is a refusal that waiting may cure.
	ErrLimit = errors.New("limit reached")
	// ErrFormat marks an entry or snapshot that only a newer build can read.
	ErrFormat = errors.New("unknown format")
)

// refusal keeps its kind out of the message that the user reads.
type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// must stops on a fault that only a bug in this package can cause. Going on
// would let this server's state drift from the others'.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("state: broken invariant: %w", err))
	}
}
