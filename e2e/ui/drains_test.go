//go:build e2e

package ui

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func TestADrainAndWhatItPreemptsAreShown(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	l.submit(job("train", "lab", 64, "exec sleep 600"))
	l.visit("running")
	l.see("tbody tr", "train")

	_, err := l.client.StartDrain(t.Context(), "", api.DrainRequest{Reason: "<b>power</b> cut", Deadline: new(time.Duration(0))})
	require.NoError(t, err)
	l.visit("capacity")
	l.see(".notice", "The queue is drained (<b>power</b> cut), so nothing starts.")
	l.see("#drains", "all nodesempty")
	l.inspect("drains")

	l.visit("")
	l.click("tbody tr a", "train")
	l.see(".stat", "the last was preempted at the deadline of a drain")
}
