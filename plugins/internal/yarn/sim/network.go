package sim

import (
	"errors"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// ErrLost is what the caller learns of a call whose request or reply was lost.
var ErrLost = errors.New("the simulated network lost the call")

// Fate is what the network does to one call.
type Fate struct {
	// The call takes effect after There, and is answered after Back more.
	There, Back            time.Duration
	RequestLost, ReplyLost bool
}

// Network injects the faults that lie between the caller and the cluster.
// It is not safe for concurrent use.
type Network struct {
	Faults Faults
	dice   dice
}

// NewNetwork returns a network whose faults follow from the seed.
func NewNetwork(seed uint64, faults Faults) *Network {
	return &Network{Faults: faults, dice: dice(^seed)}
}

// Fate decides what happens to a call.
func (n *Network) Fate(call protocol.Call) (fate Fate) {
	if _, launch := call.Request.(*protocol.StartRequest); launch && n.dice.chance(n.Faults.SlowLaunches) {
		fate.There = n.dice.upTo(n.Faults.LaunchDelay)
		fate.Back = n.Faults.LaunchDelay - fate.There
	}
	if n.dice.chance(n.Faults.LostReplies) {
		fate.RequestLost, fate.ReplyLost = n.dice.chance(0.25), true
	}
	return fate
}
