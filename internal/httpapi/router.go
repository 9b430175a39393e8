package httpapi

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// pattern is a path with at most one wildcard. http.ServeMux cannot stand in:
// its wildcards match slashes only at the end, and it redirects paths that hold "//" or "..".
type pattern struct {
	prefix, suffix string
	wild           bool
}

func parsePattern(text string) pattern {
	prefix, rest, wild := strings.Cut(text, "{")
	_, suffix, _ := strings.Cut(rest, "}")
	return pattern{prefix, suffix, wild}
}

// match takes the path as it was sent, so that an ID whose slashes are escaped never looks like a suffix.
func (p pattern) match(escapedPath string) (name string, ok bool) {
	if !p.wild {
		return "", escapedPath == p.prefix
	}
	rest, hasPrefix := strings.CutPrefix(escapedPath, p.prefix)
	rest, hasSuffix := strings.CutSuffix(rest, p.suffix)
	if !hasPrefix || !hasSuffix {
		return "", false
	}
	name, err := url.PathUnescape(rest)
	return name, err == nil && name != ""
}

// beats reports whether p is the more specific of two patterns that match one path.
func (p pattern) beats(other pattern) bool {
	return len(p.prefix)+len(p.suffix) > len(other.prefix)+len(other.suffix)
}

// pathEntry is a pattern, with an endpoint for each method or the reason why it has none.
type pathEntry struct {
	pattern
	methods map[string]http.Handler
	lacking string
}

type router struct {
	exact map[string]*pathEntry
	wild  []*pathEntry
}

func newRouter() *router {
	r := &router{exact: map[string]*pathEntry{}}
	for _, gap := range gaps {
		for _, text := range gap.patterns {
			r.entry(text).lacking = gap.reason
		}
	}
	return r
}

func (r *router) entry(text string) *pathEntry {
	pattern := parsePattern(text)
	if known := r.exact[text]; known != nil {
		return known
	}
	if i := slices.IndexFunc(r.wild, func(known *pathEntry) bool { return known.pattern == pattern }); i >= 0 {
		return r.wild[i]
	}
	added := &pathEntry{pattern: pattern, methods: map[string]http.Handler{}}
	if pattern.wild {
		r.wild = append(r.wild, added)
	} else {
		r.exact[text] = added
	}
	return added
}

func (r *router) add(method, text string, endpoint http.Handler) {
	methods := r.entry(text).methods
	methods[method] = endpoint
	if method == put {
		methods[http.MethodPost] = endpoint
	}
}

func (r *router) find(request *http.Request) (http.Handler, error) {
	path := request.URL.EscapedPath()
	best := r.exact[path]
	if best == nil {
		for _, candidate := range r.wild {
			if _, ok := candidate.match(path); ok && (best == nil || candidate.beats(best.pattern)) {
				best = candidate
			}
		}
	}
	switch {
	case best == nil:
		return nil, refuse(http.StatusNotFound, "usher has no route %.200q: it serves the batch part of Nomad's API under /v1/, listed in its manual's HTTP API reference", path)
	case best.methods[request.Method] != nil:
		return best.methods[request.Method], nil
	case best.lacking != "":
		return nil, refuse(http.StatusNotImplemented, "usher does not serve %s %.200s: %s", request.Method, path, best.lacking)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(best.methods)), ", ")
	wrongMethod := refuse(http.StatusMethodNotAllowed, "%.200s takes %s, not %s", path, allowed, request.Method)
	wrongMethod.header = http.Header{"Allow": {allowed}}
	return nil, wrongMethod
}
