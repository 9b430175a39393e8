package httpapi

import (
	"cmp"
	"net/http"
	"net/http/pprof"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	maxProfileSeconds = 300
	// One in so many contended locks is sampled, and one wait for each so long spent blocked.
	mutexSampling = 10
	blockSampling = 10 * time.Microsecond
)

// profile is one of the Go runtime's accounts of this process.
type profile struct {
	name string
	// seconds is how long it is recorded unless the request says. With 0, it is there to be read at once.
	seconds int64
	serve   http.Handler
	// sample turns on and off what costs too much to leave on.
	sample func(on bool)
	// recording is held while it is recorded: the runtime has one of each for the whole process.
	recording sync.Mutex
}

var profiles = []*profile{
	{name: "profile", seconds: 30, serve: http.HandlerFunc(pprof.Profile)},
	{name: "trace", seconds: 1, serve: http.HandlerFunc(pprof.Trace)},
	{name: "mutex", seconds: 30, serve: pprof.Handler("mutex"), sample: sampleMutexes},
	{name: "block", seconds: 30, serve: pprof.Handler("block"), sample: sampleBlocking},
	{name: "heap", serve: pprof.Handler("heap")},
	{name: "allocs", serve: pprof.Handler("allocs")},
	{name: "goroutine", serve: pprof.Handler("goroutine")},
	{name: "threadcreate", serve: pprof.Handler("threadcreate")},
	{name: "cmdline", serve: http.HandlerFunc(pprof.Cmdline)},
}

func sampleMutexes(on bool) {
	if on {
		runtime.SetMutexProfileFraction(mutexSampling)
	} else {
		runtime.SetMutexProfileFraction(0)
	}
}

func sampleBlocking(on bool) {
	if on {
		runtime.SetBlockProfileRate(int(blockSampling))
	} else {
		runtime.SetBlockProfileRate(0)
	}
}

func findProfile(name string) (*profile, error) {
	var names []string
	for _, known := range profiles {
		if known.name == name {
			return known, nil
		}
		names = append(names, known.name)
	}
	return nil, notFound("there is no profile %.40q: ask for one of %s", name, strings.Join(names, ", "))
}

// serveProfile needs no switch in the config, as Nomad's does with tokens off:
// whoever may call it could as well run commands here, or download a snapshot.
func serveProfile(r *request) (any, error) {
	profile, err := findProfile(r.name)
	if err != nil {
		return nil, err
	}
	self := r.node.Self()
	if other := cmp.Or(r.param("node_id"), r.param("server_id")); !slices.Contains([]string{"", self.ID, self.Name}, other) {
		return nil, invalid(`a server profiles only itself, and this is %s: send the request to the HTTP address of %.200q, which "usher server members" shows`, self.Name, other)
	}
	query, err := profile.query(r)
	if err != nil {
		return nil, err
	}
	if query.Has("seconds") {
		if !profile.recording.TryLock() {
			return nil, refuse(http.StatusConflict, "another request is recording %q on this server: try again once it has ended", profile.name)
		}
		defer profile.recording.Unlock()
		if profile.sample != nil {
			profile.sample(true)
			defer profile.sample(false)
		}
	}
	checked := r.Clone(r.Context())
	checked.URL.RawQuery = query.Encode()
	profile.serve.ServeHTTP(r.w, checked)
	return nil, nil
}

// query checks a request's parameters, and leaves out the zeros that Nomad's client sends and net/http/pprof refuses.
func (p *profile) query(r *request) (url.Values, error) {
	query := url.Values{}
	for _, name := range []string{"seconds", "debug", "gc"} {
		value, err := r.number(name)
		if err != nil {
			return nil, err
		}
		if name == "seconds" {
			if value = cmp.Or(value, p.seconds); value > maxProfileSeconds {
				return nil, invalid("seconds is over the limit of %d: take several shorter profiles, which go tool pprof adds up", maxProfileSeconds)
			}
		}
		if value > 0 {
			query.Set(name, strconv.FormatInt(value, 10))
		}
	}
	// Text is only ever of an instant.
	if query.Has("debug") && p.seconds == 0 {
		query.Del("seconds")
	} else {
		query.Del("debug")
	}
	return query, nil
}
