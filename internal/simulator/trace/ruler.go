package trace

import "strings"

// ruler is where the columns of sacct's fixed-width output start, which its row of dashes shows.
type ruler []int

func parseRuler(line string) (starts ruler) {
	if strings.Trim(line, "- ") != "" {
		return nil
	}
	for i := range line {
		if line[i] == '-' && (i == 0 || line[i-1] == ' ') {
			starts = append(starts, i)
		}
	}
	return starts
}

// split goes by bytes, as sacct pads. It returns fewer cells for a line that ends early.
func (r ruler) split(line string) (cells []string) {
	for i, start := range r {
		end := len(line)
		if start >= end {
			break
		}
		if i+1 < len(r) {
			end = min(end, r[i+1])
		}
		cells = append(cells, strings.TrimSpace(line[start:end]))
	}
	return cells
}
