package state

import (
	"cmp"
	"math"
	"slices"
)

// An expectation rests on the latest runsAveraged runs of a kind or, for a job with no time limit, on all that are kept.
const runsAveraged, runsKept = 2, 5

// Traits is what makes jobs of one owner alike. Jobs with the same Key have the same traits.
type Traits struct {
	// keys has a hash for each likeness, closest first, or 0 where one does not apply.
	keys  [RunTimes_OWNER + 1]uint64
	limit int64
}

// Key names the closest kind.
func (t Traits) Key() uint64 { return t.keys[RunTimes_WORK_SIZE_LIMIT] }

// TraitsOf returns those of a job's group, given by its place. A gang's groups go together.
func (c *QueueConfig) TraitsOf(job *Job, group int) Traits {
	g := job.Spec.Groups[group]
	size, limit := g.Request(), c.TimeLimit(g)
	if job.Spec.Gang {
		_, size = job.Spec.Totals()
		group, limit = 0, c.LongestTimeLimit(job.Spec)
	}
	t := Traits{limit: cmp.Or(limit, Never)}
	ofLimit := mix(uint64(RunTimes_LIMIT), uint64(t.limit))
	if c.FixedRunTimes {
		t.keys[RunTimes_WORK_SIZE_LIMIT] = mix(ofLimit, 0) // No row has it.
		return t
	}
	ofSize := mixText(ofLimit, size.AppendKey(make([]byte, 0, 32)))
	ofWork := mix(mixText(mix(uint64(RunTimes_WORK), job.Work), job.ParentId), uint64(group))
	t.keys = [...]uint64{mix(ofWork, ofSize), ofWork, ofSize, ofLimit, mix(uint64(RunTimes_OWNER), 0)}
	if job.Work == 0 && job.ParentId == "" { // Nothing tells its work from any other.
		t.keys[RunTimes_WORK], t.keys[RunTimes_SIZE_LIMIT] = 0, 0
	}
	return t
}

// mix is a step of a hash whose results are stored, and so must never change.
func mix(hash, word uint64) uint64 {
	hash = (hash*0x9e3779b97f4a7c15 + word + 1) * 0xbf58476d1ce4e5b9
	return hash ^ hash>>31
}

func mixText[Text string | []byte](hash uint64, text Text) uint64 {
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * 0x100000001b3
	}
	return mix(hash, uint64(len(text)))
}

// Expectation is how long an allocation is likely to run, and what that rests on.
type Expectation struct {
	// RunMs is at most the time limit. With nothing learned it is that limit, or Never.
	RunMs int64
	// Runs holds the run times that it comes from, latest first, and Likeness what their jobs shared with this one.
	Runs     []int64
	Likeness RunTimes_Likeness
}

// Expect goes by the closest kind that has run. The receiver may be nil.
func (r *RunTimes) Expect(traits Traits) Expectation {
	var closest *RunTimes_Kind
	for _, kind := range r.GetKinds() {
		if kind.Key == traits.keys[kind.Likeness] && (closest == nil || kind.Likeness < closest.Likeness) {
			if closest = kind; kind.Key == traits.Key() {
				break
			}
		}
	}
	if closest == nil {
		return Expectation{RunMs: traits.limit}
	}
	return closest.expect(traits.limit)
}

func (k *RunTimes_Kind) expect(limit int64) Expectation {
	if limit == Never {
		// Nothing else protects a head from this job, so the guess errs on the long side.
		return Expectation{slices.Max(k.RunMs), k.RunMs, k.Likeness}
	}
	// Run times spread over orders of magnitude, so the mean is geometric. A square root is exact on every processor.
	runs := k.RunMs[:min(len(k.RunMs), runsAveraged)]
	mean := int64(math.Sqrt(float64(runs[0]) * float64(runs[len(runs)-1])))
	return Expectation{min(mean, limit), runs, k.Likeness}
}

func (r *RunTimes) kind(key uint64) *RunTimes_Kind {
	for _, kind := range r.GetKinds() {
		if kind.Key == key {
			return kind
		}
	}
	return nil
}

// ExpectedRun returns how long a live allocation is expected to run in all, or Never.
// Whenever it outlives an expectation it gets one that is half as long again, up to its limit.
func (a *Allocation) ExpectedRun(now int64) int64 {
	limit, expected := cmp.Or(a.TimeLimitMs, Never), a.ExpectedMs
	for expected != 0 && expected <= now-a.Since() {
		expected += expected/2 + 1
	}
	return min(cmp.Or(expected, limit), limit)
}

// Since returns the queue time from which an allocation's run counts.
func (a *Allocation) Since() int64 { return max(a.PlacedAt, a.StartedAt, a.Nomination.GetDueAt()) }

// ExpectedRun is the allocation's, but for one that was placed with nothing learned it goes by what has been since.
func (v *View) ExpectedRun(a *Allocation, now int64) int64 {
	if a.ExpectedMs != 0 {
		return a.ExpectedRun(now)
	}
	informed := &Allocation{TimeLimitMs: a.TimeLimitMs, PlacedAt: a.Since()}
	if job := v.JobOf(a); job != nil && job.Spec.GroupIndex(a.Group) >= 0 {
		informed.ExpectedMs = v.Expectation(job, job.Spec.GroupIndex(a.Group)).RunMs
	}
	return informed.ExpectedRun(now)
}
