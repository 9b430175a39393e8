package scheduler

// Move is how a waiting job would stand under other weights.
type Move struct {
	// Standing has a Cause and a Reason only for a job that could not start under any weights.
	Standing
	// From and FromScore are its position and its score under the weights in force.
	From      int
	FromScore float64
}

// Preview returns the first count jobs as they would stand if the named weights
// had other multipliers. It ranks every waiting job, in time that is linear in their number.
func (s *Snapshot) Preview(multipliers map[string]float64, count int) []Move {
	var moves []Move
	for i, move := range s.order.Preview(multipliers, count) {
		job := s.order.Job(move.Place)
		standing := Standing{Position: i + 1, Job: job, Tenant: move.Place.Tenant(), WaitedMs: job.Waited(s.At), Score: move.Score}
		standing.Cause, standing.Reason = s.order.Obstacle(move.Place)
		moves = append(moves, Move{Standing: standing, From: move.From, FromScore: s.order.Score(move.Place).Total})
	}
	return moves
}
