package protocol

import (
	"errors"
	"slices"
	"strings"
)

// ErrNotSent marks the failure of a call that certainly had no effect.
var ErrNotSent = errors.New("cannot connect")

// The exceptions that call for a particular response, by their short names.
const (
	NotRegistered       = "ApplicationMasterNotRegisteredException"
	OutOfStep           = "InvalidApplicationMasterRequestException"
	InvalidAsk          = "InvalidResourceRequestException"
	ApplicationNotFound = "ApplicationNotFoundException"
	AttemptNotFound     = "ApplicationAttemptNotFoundException"
	InvalidToken        = "InvalidToken"
	Standby             = "StandbyException"
)

// A NodeManager tells these cases apart by their words alone.
const (
	AlreadyStarted  = "Attempt to relaunch the same container"
	AlreadyRunning  = "already is running on this node"
	RecentlyStopped = "was recently stopped on node manager"
	PreviousManager = "allocated by a previous RM"
	NotHandled      = "is not handled by this NodeManager"
)

// Exception is an error that Hadoop answered with.
type Exception struct {
	// Class is the Java class, without its package or outer class.
	Class   string
	Message string
}

// NewException shortens a class name, and cuts the stack trace off a message.
func NewException(class, message string) *Exception {
	message, _, _ = strings.Cut(message, "\n\tat ")
	return &Exception{
		Class:   class[strings.LastIndexAny(class, ".$")+1:],
		Message: strings.Join(strings.Fields(message), " "),
	}
}

func (e *Exception) Error() string { return e.Message + " (" + e.Class + ")" }

// Is reports whether err is an exception of one of the classes.
func Is(err error, classes ...string) bool {
	exception, ok := errors.AsType[*Exception](err)
	return ok && slices.Contains(classes, exception.Class)
}

// Says reports whether err is an exception that holds one of the phrases.
func Says(err error, phrases ...string) bool {
	exception, ok := errors.AsType[*Exception](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(exception.Message, phrase) })
}

// Refusal returns the first failure in a NodeManager's response, if it has one.
func Refusal(response any) error {
	if r, ok := response.(interface{ GetFailures() []*Failure }); ok && len(r.GetFailures()) > 0 {
		exception := r.GetFailures()[0].GetException()
		return NewException(exception.GetClass(), exception.GetMessage())
	}
	return nil
}
