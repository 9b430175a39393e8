package httpapi

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"unicode/utf8"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/lib/strictjson"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// maxBody bounds a JSON body. Nomad's CLI sends a job twice: parsed, and as its source text.
const maxBody = 4 << 20

// maxDiscarded bounds what is read of a body in order to refuse it politely.
const maxDiscarded = 16 * maxBody

// request is an HTTP request, with the means to answer it.
type request struct {
	*http.Request
	w http.ResponseWriter
	// store and node are those of the server that answers.
	store *state.Store
	node  *cluster.Node
	query url.Values
	// name is what the route's wildcard matched.
	name string
	// token is nil where none is needed, and owner where the caller is another server.
	token *state.Token
	owner *state.Owner
	pace  pace
	// entry is what the handler has to tell the audit log.
	entry audit.Entry
}

// flags are the parameters that are true or false. They are checked at once, so that reading one cannot fail.
var flags = []string{"all", "follow", "hold", "meta", "owners", "plain", "pretty", "purge", "resources", "reverse", "stale"}

func newRequest(w http.ResponseWriter, r *http.Request, route pattern) (*request, error) {
	request := &request{Request: r, w: w}
	request.name, _ = route.match(r.URL.EscapedPath())
	if r.URL.RawQuery == "" {
		return request, nil
	}
	var err error
	if request.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return nil, invalid("cannot read the query string: %v; write names and values with URL escapes", err)
	}
	for _, name := range flags {
		if _, err := strconv.ParseBool(cmp.Or(request.param(name), "true")); err != nil {
			return nil, invalid("%s must be true or false, not %.40q", name, request.param(name))
		}
	}
	return request, nil
}

func (r *request) caller() access.Caller { return access.Caller{Token: r.token, Owner: r.owner} }

func (r *request) param(name string) string { return r.query.Get(name) }

// flag reports whether a parameter is true, or is there with no value.
func (r *request) flag(name string) bool {
	on, _ := strconv.ParseBool(cmp.Or(r.param(name), "true"))
	return on && r.query.Has(name)
}

// number returns a parameter that is a whole number, or 0 if it is absent.
func (r *request) number(name string) (int64, error) {
	value, err := strconv.ParseInt(cmp.Or(r.param(name), "0"), 10, 64)
	if err != nil || value < 0 {
		return 0, invalid("%s must be a whole number from 0 to %d, not %.40q", name, int64(math.MaxInt64), r.param(name))
	}
	return value, nil
}

func (r *request) namespace() string { return cmp.Or(r.param("namespace"), state.DefaultNamespace) }

// covers reports whether a list should hold the rows of a namespace.
func (r *request) covers(namespace string) bool {
	return r.namespace() == namespace || r.namespace() == state.AllNamespaces
}

const defaultQueue = "default"

func (r *request) queue() string { return cmp.Or(r.param("node_pool"), defaultQueue) }

func (r *request) jobKey() *state.JobKey { return &state.JobKey{Namespace: r.namespace(), Id: r.name} }

var errBodyTooLarge = refuse(http.StatusRequestEntityTooLarge, "the request's body is over the limit of %d MiB: have the task fetch large inputs itself", maxBody>>20)

func (r *request) body() ([]byte, error) {
	body, err := cluster.ReadBody(r.Request)
	if err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, errBodyTooLarge
		}
		return nil, badBody(err)
	}
	if len(body) > 1 && body[0] == '{' && body[1] != 0 && utf8.Valid(body) {
		return body, nil
	}
	// A file saved on Windows may have a byte order mark, or be UTF-16.
	text, err := hcltext.Clean(body)
	if err != nil {
		return nil, badBody(err)
	}
	return text, nil
}

// decode reads the body as JSON. An empty body sets nothing, and a field that
// into lacks is refused: a misspelt DryRun must not pass for none.
func (r *request) decode(into any) error {
	body, err := r.body()
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	if err := strictjson.Unmarshal(body, into); err != nil {
		return badBody(err)
	}
	return nil
}

func badBody(err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	return invalid("cannot read the request's body: %v", err)
}

// commit applies a command under the request's ID, so that a repeat of the request changes nothing.
func (r *request) commit(to *leader.Server, command *state.Command) (*state.Result, error) {
	command.RequestId = r.id()
	result, err := to.Commit(r.Context(), command)
	if err != nil {
		return nil, err
	}
	r.setIndex(result.Index)
	return result, nil
}

// id is the caller's own: nobody can fetch, or forestall, the answer to another's request.
func (r *request) id() string {
	id := r.Header.Get(api.RequestIDHeader)
	if id == "" {
		return ""
	}
	return cmp.Or(r.token.GetId(), r.owner.GetName()) + ":" + id
}
