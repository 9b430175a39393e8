package cluster

import (
	"errors"

	"github.com/usher/usher/state"
)

var (
	// ErrNotLeader means that nothing was written, and that another server may be able to.
	ErrNotLeader = errors.New("this server is not the leader")
	// ErrOutcomeUnknown means that the write may yet commit. Repeat it only under the same request ID.
	// Released clients look for its words in a 503, so they must not change.
	ErrOutcomeUnknown = errors.New("the write may or may not have been applied")
	// ErrNoQuorum means that too few servers are in touch to elect a leader.
	ErrNoQuorum = errors.New("no quorum")
)

// Unavailable reports whether err comes from the want of a leader and not from
// the request. HTTP handlers answer those with 503, which Forward retries.
func Unavailable(err error) bool {
	return errors.Is(err, ErrNotLeader) || errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrNoQuorum)
}

// kindError is of a kind, for errors.Is, that its message does not repeat.
type kindError struct {
	kind    error
	message string
}

func (e kindError) Error() string { return e.message }
func (e kindError) Unwrap() error { return e.kind }

// kindHeader carries an error's kind between servers.
const kindHeader = "X-Usher-Error"

// kinds lists the narrower ones first.
var kinds = []struct {
	name string
	err  error
}{
	{"catching-up", errCatchingUp}, {"outcome-unknown", ErrOutcomeUnknown}, {"not-leader", ErrNotLeader}, {"no-quorum", ErrNoQuorum},
	{"invalid", state.ErrInvalid}, {"not-found", state.ErrNotFound}, {"conflict", state.ErrConflict}, {"limit", state.ErrLimit},
}

func kindOf(err error) string {
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			return kind.name
		}
	}
	return ""
}

func errorOfKind(name, message string) error {
	for _, kind := range kinds {
		if kind.name == name {
			return kindError{kind.err, message}
		}
	}
	return errors.New(message)
}
