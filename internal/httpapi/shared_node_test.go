package httpapi

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// Two queues on one Nomad cluster report the same nodes.
func TestANodeThatQueuesShareIsFoundInEach(t *testing.T) {
	node := scheduler.Node{ID: "0f8fad5b-d9cb-469f-a165-70867728950e"}
	rows := []leader.Node{{Node: node, Queue: "day"}, {Node: node, Queue: "night"}, {Node: scheduler.Node{ID: "other"}, Queue: "gpu"}}
	find := func(queues ...string) ([]leader.Node, error) {
		return (&request{name: node.ID, token: &state.Token{Queues: queues}}).namedNode(rows)
	}
	for want, queues := range map[[2]int][]string{{0, 2}: nil, {0, 1}: {"day"}, {1, 2}: {"night"}} {
		found, err := find(queues...)
		require.NoError(t, err, queues)
		assert.Equal(t, rows[want[0]:want[1]], found)
	}
	_, err := find("gpu")
	assert.ErrorIs(t, err, state.ErrDenied)
}
