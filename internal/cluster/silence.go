package cluster

const (
	// silentBeats is the least silence for which a leader is given up.
	silentBeats = 20
	// A leader that has lately been slow gets gapFactor times its longest gap, up to mostBeats, where raft's own timeout takes over.
	gapFactor = 3
	mostBeats = silentBeats * 5 / 2
	// fading is how much of the longest gap is forgotten in each beat.
	fading = 0.005
)

// silence is an accrual failure detector for one leader. An overloaded leader's gaps grow before one of them
// passes for its death, so they are allowed for. It counts beats and not time, so that a stall of this
// server, or of a host that all share, is one beat.
type silence struct {
	beats      int
	longestGap float64
	givenUp    bool
}

// beat takes in whether the leader was heard since the last one. It returns true once in a silence, when that has grown too long.
func (s *silence) beat(heard bool) (giveUp bool) {
	if heard {
		s.beats, s.longestGap, s.givenUp = 0, max(s.longestGap, float64(min(s.beats, mostBeats/gapFactor+1))), false
	}
	s.beats, s.longestGap = s.beats+1, s.longestGap-fading
	giveUp = !s.givenUp && s.beats >= min(max(silentBeats, int(gapFactor*s.longestGap)), mostBeats)
	s.givenUp = s.givenUp || giveUp
	return giveUp
}
