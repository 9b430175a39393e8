package broker

// Demand is a number of allocations of one size that wait for nothing but room.
type Demand struct {
	Part        *Part
	Allocations int64
}

// Demand adds up, for each job, what is left of the group that it places next, or all of its gang.
// Jobs that no node could hold count, since a new node might. The order is that of first appearance.
func (s *Snapshot) Demand() (demand []Demand) {
	places := map[*Part]int{}
	for c := range cardsOf(s.pages) {
		if cause := s.cause(c.profile); cause != "" && cause != SetAside {
			continue
		}
		parts := c.shape.Footprint.Parts
		for i := range parts {
			count := parts[i].Count
			if !c.gang {
				count = c.unplaced
			}
			at, known := places[&parts[i]]
			if !known {
				at, demand = len(demand), append(demand, Demand{Part: &parts[i]})
				places[&parts[i]] = at
			}
			demand[at].Allocations += int64(count)
		}
	}
	return demand
}
