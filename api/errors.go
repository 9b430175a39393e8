package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
)

// maxMessage bounds what is read of an error's text.
const maxMessage = 1 << 20

// Error is a server's refusal of a request.
type Error struct {
	StatusCode int
	Message    string
	// RetryAfter is set when the server expects that waiting will help.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return cmp.Or(e.Message, http.StatusText(e.StatusCode)) }

func refusalOf(response *http.Response) *Error {
	message, _ := io.ReadAll(io.LimitReader(response.Body, maxMessage))
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return newError(response.StatusCode, string(message), time.Duration(seconds)*time.Second)
}

// newError leaves out a web page, which no usher server sends.
func newError(status int, body string, retryAfter time.Duration) *Error {
	if body = strings.TrimSpace(body); strings.HasPrefix(body, "<") {
		body = fmt.Sprintf("the answer is a web page with status %d %s, so it is not from an usher server: check USHER_ADDR, and any proxy on the way", status, http.StatusText(status))
	}
	return &Error{status, body, retryAfter}
}

// UnreachableError says that no server answered.
type UnreachableError struct {
	Addresses []string
	// Sent says that a write may have reached a server, and so may have been applied.
	Sent bool
	// Err is the last failure.
	Err error
}

func (e *UnreachableError) Error() string {
	addresses := strings.Join(e.Addresses, ", ")
	if e.Sent {
		return fmt.Sprintf("lost the connection to %s (%v): the request may or may not have been applied, so check before repeating it", addresses, e.Err)
	}
	if advice := tlsAdvice(e.Err); advice != "" {
		return fmt.Sprintf("no secure connection to %s (%v): %s", addresses, e.Err, advice)
	}
	return fmt.Sprintf("no usher server answers at %s (%v): start one with \"usher agent -dev\", or set USHER_ADDR to where yours is", addresses, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// Cause returns an error from [Client.Nomad] as this package's methods would
// have returned it: an *Error, an *UnreachableError, or the context's error.
// Any other error comes back as it is.
func Cause(err error) error {
	if refusal, ok := errors.AsType[nomad.UnexpectedResponseError](err); ok && refusal.HasStatusCode() {
		return newError(refusal.StatusCode(), refusal.Body(), 0)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// IsNotFound reports whether a server said that what was asked for does not exist.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*Error](Cause(err))
	return ok && refusal.StatusCode == http.StatusNotFound
}
