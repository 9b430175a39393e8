package pluginhost

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/usher/usher/api"
)

// ErrSetAside is wrapped by the answer for a job or tenant that the plugin cannot get past.
var ErrSetAside = errors.New("set aside")

// Each new try at what was set aside costs the plugin its life, so tries back off between these bounds.
const (
	firstRetry = time.Minute
	lastRetry  = time.Hour
)

// maxSuspects bounds the memory. Forgetting one costs one more relaunch.
const maxSuspects = 10_000

// Subject is what a weight is asked about: a job, or else a tenant.
type Subject struct{ Namespace, Job, Tenant string }

func (s Subject) String() string {
	if s.Job == "" {
		return fmt.Sprintf("tenant %q", s.Tenant)
	}
	return fmt.Sprintf("job %q of namespace %q", s.Job, s.Namespace)
}

// suspects are the subjects of calls that failed. Each is asked about alone
// from then on, which either clears it or shows it to be the cause. So one
// failure never convicts: the plugin may have died of something else.
type suspects struct {
	mu  sync.Mutex
	all map[Subject]suspicion
}

type suspicion struct {
	at time.Time
	// These are set once it has failed alone.
	cause string
	retry time.Duration
}

// leading returns how many of n subjects, from the first, may share a call.
func (s *suspects) leading(n int, subject func(int) Subject) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; i < n && len(s.all) > 0; i++ {
		if _, suspected := s.all[subject(i)]; suspected {
			return max(i, 1)
		}
	}
	return n
}

func (s *suspects) clear(subject Subject) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.all, subject)
}

// charge notes a failed call. If that sets its only subject aside, it returns when to ask again.
func (s *suspects) charge(n int, subject func(int) Subject, cause error) (retry time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if known, suspected := s.all[subject(0)]; suspected {
		retry = min(max(2*known.retry, firstRetry), lastRetry)
		s.all[subject(0)] = suspicion{now, oneLine(cause.Error(), maxTextBytes), retry}
		return retry
	}
	maps.DeleteFunc(s.all, func(_ Subject, known suspicion) bool { return known.lapsed(now) })
	if s.all == nil || len(s.all)+n > maxSuspects {
		s.all = map[Subject]suspicion{}
	}
	for i := range n {
		s.all[subject(i)] = suspicion{at: now}
	}
	return 0
}

// lapsed reports whether it would have been asked about again by now, were it still waiting.
func (s suspicion) lapsed(now time.Time) bool { return now.Sub(s.at) > 2*cmp.Or(s.retry, lastRetry) }

// setAside lists the latest first.
func (s *suspects) setAside() (list []api.SetAside) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for subject, known := range s.all {
		if known.retry > 0 && !known.lapsed(now) {
			list = append(list, api.SetAside{Namespace: subject.Namespace, JobID: subject.Job, Tenant: subject.Tenant, Error: known.cause, At: known.at})
		}
	}
	slices.SortFunc(list, func(a, b api.SetAside) int { return b.At.Compare(a.At) })
	return list
}
