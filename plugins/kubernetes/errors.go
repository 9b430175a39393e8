package kubernetes

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/plugins/internal/tracking"
)

// statusOf is empty unless the API server answered with an error.
func statusOf(err error) metav1.Status {
	var answer apierrors.APIStatus
	if errors.As(err, &answer) {
		return answer.Status()
	}
	return metav1.Status{}
}

// unauthorized tells a missing permission from a quota's or a policy's refusal, which is a 403 too.
func unauthorized(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " in API group ")
}

// refused reports whether the cluster will not have an object, so that sending it again is of no use.
func refused(err error) bool {
	code := int(statusOf(err).Code)
	return code/100 == 4 && !unauthorized(err) &&
		!slices.Contains([]int{http.StatusConflict, http.StatusTooManyRequests, http.StatusRequestTimeout}, code)
}

// invalid reports whether no cluster would have the object. An admission policy's 422 names no field.
func invalid(err error) bool {
	details := statusOf(err).Details
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInvalid(err) && details != nil &&
		slices.ContainsFunc(details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

// withoutEffect reports whether a write that failed has certainly not happened, and never will.
func withoutEffect(err error) bool {
	var network *net.OpError
	return statusOf(err).Code/100 == 4 || errors.As(err, &network) && network.Op == "dial"
}

// affectsAll reports whether any other request would fare no better.
func affectsAll(err error) bool {
	return err != nil && (statusOf(err).Code == 0 || unauthorized(err) || apierrors.IsTooManyRequests(err))
}

// reason puts an error on one line, without the request's URL.
func reason(err error) string {
	if request := new(url.Error); errors.As(err, &request) {
		err = request.Err
	}
	return tracking.OneLine(err.Error())
}

// describe names the cluster, and what is wrong with it.
func (c *cluster) describe(err error) string {
	switch {
	case apierrors.IsTooManyRequests(err):
		return c.name + " is throttling usher with 429 Too Many Requests; usher keeps trying"
	case apierrors.IsUnauthorized(err):
		return c.name + " does not accept usher's credentials (401 Unauthorized)"
	case unauthorized(err):
		return fmt.Sprintf("%s denies usher a permission: %s", c.name, reason(err))
	}
	return fmt.Sprintf("%s is unavailable: %s", c.name, reason(err))
}
