package broker_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// The order itself is held to a naive model in the scheduler's tests. These are
// of the broker's two conversations: with the scheduler and with the weights.

func newBroker(weights ...string) *broker.WithRows {
	config := &state.QueueConfig{Name: "default", HalfLifeMs: 1000}
	for _, name := range weights {
		config.Weights = append(config.Weights, &state.Weight{Name: name, Weight: 10, Plugin: &state.Plugin{Name: name}})
	}
	return broker.NewWithRows(config, func(*broker.Footprint) (resource.Vector, string) { return resource.Vector{}, "" })
}

func job(serial, version uint64, evaluation string) *state.Job {
	return &state.Job{
		Namespace: "default", Id: fmt.Sprint(serial), Serial: serial, Sequence: serial, Version: version, Evaluation: &state.Evaluation{Id: evaluation},
		Spec: &state.Spec{Groups: []*state.Group{{Count: 1}}}, Progress: []*state.Progress{{}},
	}
}

func flat(factor float64, askAgainMs int64) []broker.Answer {
	return []broker.Answer{{Curve: curve.Flat(factor), AskAgainMs: askAgainMs}}
}

func only(t *testing.T, questions []broker.Question) broker.Question {
	t.Helper()
	require.Len(t, questions, 1)
	return questions[0]
}

func best(t *testing.T, b *broker.WithRows) broker.Candidate {
	t.Helper()
	candidate, ok := b.Best()
	require.True(t, ok)
	return candidate
}

func TestAnEvaluationComesBackWithBackOffAndNeverExpires(t *testing.T) {
	b := newBroker()
	b.UpdateJob(job(1, 0, "first"))
	b.UpdateJob(job(2, 0, "other"))
	b.Unscored()
	b.Stale()

	var waits []int64
	for range 100 {
		candidate := best(t, b)
		require.EqualValues(t, 1, candidate.Serial)
		evaluation := b.Dequeue(candidate.Job())
		require.Same(t, evaluation, b.Dequeue(candidate.Job()), "a job has one evaluation out")
		b.Nack(evaluation)
		b.Nack(evaluation)
		b.Ack(evaluation)
		require.EqualValues(t, 2, best(t, b).Serial, "a job that backs off blocks nobody")
		waits = append(waits, b.WakeAt()-b.Now())
		b.Advance(b.WakeAt())
	}
	require.Equal(t, []int64{100, 200, 400}, waits[:3])
	require.EqualValues(t, 30_000, waits[99])

	b.Ack(b.Dequeue(best(t, b).Job()))
	b.Nack(b.Dequeue(best(t, b).Job()))
	require.EqualValues(t, 100, b.WakeAt()-b.Now(), "an ack ends the run of back-offs")
	b.UpdateJob(job(1, 0, "second"))
	require.EqualValues(t, 1, best(t, b).Serial, "a new evaluation does not back off")
}

func TestDecisionsWaitForNewCurvesButNotForRenewals(t *testing.T) {
	b := newBroker("budget")
	b.UpdateJob(job(1, 0, "a"))
	question := only(t, b.Unscored())
	require.False(t, b.Scored())
	b.Answer(question, flat(0.5, 1000))
	require.True(t, b.Scored())
	require.Empty(t, b.Stale())
	require.EqualValues(t, 1000, b.WakeAt())

	b.Advance(1000)
	renewal := only(t, b.Stale())
	b.UpdateJob(job(1, 0, "a"))
	require.Empty(t, b.Stale(), "it is asked about once")
	require.True(t, b.Scored())
	require.InDelta(t, 5, b.Score(best(t, b)).Total, 0)

	b.Answer(renewal, []broker.Answer{{AskAgainMs: 500}})
	require.InDelta(t, 5, b.Score(best(t, b)).Total, 0, "a failure leaves the known curve in force")
	b.Advance(b.WakeAt())
	b.Answer(only(t, b.Stale()), flat(0.8, 0))
	require.InDelta(t, 8, b.Score(best(t, b)).Total, 0)
	require.EqualValues(t, state.Never, b.WakeAt())
}

func TestAnAnswerAboutAnEarlierVersionIsDropped(t *testing.T) {
	b := newBroker("size")
	b.UpdateJob(job(1, 0, "a"))
	b.Answer(only(t, b.Unscored()), flat(1, 0))
	b.Reask("size")
	late := only(t, b.Stale())

	b.UpdateJob(job(1, 1, "b"))
	b.Answer(only(t, b.Unscored()), nil)
	b.Answer(late, flat(1, 0))
	require.Equal(t, []broker.Term{{Name: "size", Weight: 10, Assumed: true}}, b.Score(best(t, b)).Terms)
}

func TestTenantsAreAskedWhenTheyAppearAndWhenTheirTimeComes(t *testing.T) {
	b := newBroker("usage")
	b.SetScope("usage", broker.PerTenant)
	b.UpdateJob(job(1, 0, "a"))
	question := only(t, b.Unscored())
	require.Equal(t, []string{"default"}, question.Tenants)
	b.Answer(question, flat(0.25, 1000))

	b.UpdateJob(job(2, 0, "b"))
	require.Empty(t, b.Unscored())
	require.Empty(t, b.Stale())
	b.Advance(b.WakeAt())
	b.Answer(only(t, b.Stale()), flat(0.75, 0))
	require.InDelta(t, 7.5, b.Score(best(t, b)).Total, 0)
}
