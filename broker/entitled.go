package broker

import "slices"

// Entitled returns, best first, the best candidate of each class whose next placement is within a guarantee.
func (b *Broker) Entitled() []Candidate {
	b.review()
	var found []leader
	for m := range b.limits.all {
		for _, g := range m.gates {
			if !g.entitled || g.is != open {
				continue
			}
			for _, p := range g.passes {
				if c := p.class; c.guarantor() == m && c.open() && fields(c.owner) {
					best := c.jobs.winner(b.formula, b.now).best
					found = append(found, leader{best, b.rankOf(best, b.pointsOf(c.owner))})
				}
			}
		}
	}
	slices.SortFunc(found, func(x, y leader) int {
		if x.rank.before(y.rank) {
			return -1
		}
		return 1
	})
	candidates := make([]Candidate, len(found))
	for i := range found {
		candidates[i], _ = found[i].entry.candidate()
	}
	return candidates
}

// guarantor returns the lowest limit whose guarantee has room for the class, or nil.
func (c *class) guarantor() *limit {
	for _, p := range c.passes {
		if p.entitled {
			return p.limit
		}
	}
	return nil
}

// Guarantor returns the lowest tenant within whose guarantee the candidate's next placement is, or "".
func (c Candidate) Guarantor() string {
	if m := c.entry.class.guarantor(); m != nil {
		return m.level.key.Name
	}
	return ""
}
