package state

// commons remembers the parts that jobs have lately had. Most jobs have the
// same few, and a million copies would take a fifth of their memory.
type commons struct {
	restart, reschedule *RetryPolicy
	pairs               map[[2]string]*Pair
}

const (
	maxCommonPairs = 4096
	maxCommonPair  = 256
)

// share makes a spec that is not yet in any view point to those, where its own are equal.
func (c *commons) share(spec *Spec) {
	c.sharePairs(spec.Meta)
	for _, group := range spec.Groups {
		shareLast(&group.Restart, &c.restart)
		shareLast(&group.Reschedule, &c.reschedule)
	}
}

func (c *commons) sharePairs(pairs []*Pair) {
	for i, pair := range pairs {
		key := [2]string{pair.Key, pair.Value}
		switch known := c.pairs[key]; {
		case known == pair:
		case known != nil:
			pairs[i] = known
		case len(pair.Key)+len(pair.Value) <= maxCommonPair:
			if c.pairs == nil || len(c.pairs) == maxCommonPairs {
				c.pairs = map[[2]string]*Pair{}
			}
			c.pairs[key] = pair
		}
	}
}

func shareLast(own, last **RetryPolicy) {
	switch {
	case *own == *last:
	case (*own).EqualVT(*last):
		*own = *last
	default:
		*last = *own
	}
}
