package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHandoverWaitsForItsSuccessorAndWritesGoOnMeanwhile(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	leader, followers := leaderOf(t, nodes...)
	resume := stall(followers[0])
	defer resume()
	write(t, leader, "missed")

	handedOver := make(chan error, 1)
	go func() { handedOver <- leader.operator.TransferLeadership(t.Context(), followers[0].address) }()
	for i := range 100 {
		_, err := leader.Apply(t.Context(), putNamespace(fmt.Sprint("n", i)))
		require.NoError(t, err)
	}
	resume()
	require.NoError(t, <-handedOver)
	successor, _ := leaderOf(t, nodes...)
	require.Same(t, followers[0], successor)
}
