package cluster

import (
	"fmt"
	"slices"
)

// New servers form a cluster in two steps. Each pledges itself, on disk, to the newcomers that it knows,
// once they all know the same ones. A founder goes ahead once they have all made its own pledge.
//
// A pledge only grows, and a founder makes no more. So of two sets that share a server, the larger holds
// the smaller, and lacks the pledge of any who founded on it: no partition or restart yields two clusters.

// mayPledge says why a server cannot yet pledge itself to those that it sees.
func mayPledge(self status, answers []status, retryJoin []string) error {
	agreed := 1
	for _, other := range answers {
		if other.Expect != self.Expect && other.Expect != 0 {
			return fmt.Errorf("bootstrap_expect is %d here and %d on server %q: make them equal", self.Expect, other.Expect, other.Name)
		}
		if slices.Equal(other.Sees, self.Sees) {
			agreed++
		}
	}
	for _, id := range self.Pledge {
		if !slices.Contains(self.Sees, id) {
			return fmt.Errorf("this server began to form a cluster with server %s, which has gone silent and may have finished: "+
				"start or reconnect that one, or, if it is gone for good, empty the data_dir of those that say this", id)
		}
	}
	switch {
	case agreed < self.Expect || agreed < len(self.Sees):
		return fmt.Errorf("bootstrap_expect is %d, and %d have met through retry_join %v", self.Expect, len(self.Sees), retryJoin)
	case agreed <= len(retryJoin)/2:
		return fmt.Errorf("only %d of the %d servers in retry_join have met, and the rest could form another cluster", agreed, len(retryJoin))
	}
	return nil
}

// mayFound reports whether a server is among the first of its pledge, and all the others have made that pledge too.
func mayFound(self status, answers []status) bool {
	pledged := 1
	for _, other := range answers {
		if slices.Equal(other.Pledge, self.Pledge) {
			pledged++
		}
	}
	return pledged == len(self.Pledge) && slices.Index(self.Pledge, self.ID) < self.Expect
}
