package state

import (
	"errors"
	"fmt"
	"slices"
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

// Refuse returns an error of one of those kinds.
func Refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// refusalKinds gives the error for each kind that is stored.
var refusalKinds = []error{
	Refusal_REFUSAL_INVALID: ErrInvalid, Refusal_REFUSAL_NOT_FOUND: ErrNotFound, Refusal_REFUSAL_CONFLICT: ErrConflict,
	Refusal_REFUSAL_LIMIT: ErrLimit, Refusal_REFUSAL_DENIED: ErrDenied,
}

// Refused reports whether an error is the state's verdict on a command, which then changed nothing.
func Refused(err error) bool { return refusalOf(err) != Refusal_REFUSAL_NONE }

func refusalOf(err error) Refusal {
	return Refusal(max(0, slices.IndexFunc(refusalKinds, func(kind error) bool { return errors.Is(err, kind) })))
}

func (r Refusal) with(text string) error {
	if r < 0 || int(r) >= len(refusalKinds) {
		r = Refusal_REFUSAL_INVALID
	}
	return refusal{refusalKinds[r], text}
}

// must stops on a fault that only a bug in this package can cause. Going on
// would let this server's state drift from the others'.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("state: broken invariant: %w", err))
	}
}
