package batch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// totalsLabels are what spreadsheets and people put before a table's sums, folded.
var totalsLabels = []string{
	"total", "totals", "subtotal", "grandtotal", "totalresult", "sum",
	"summe", "gesamt", "gesamtsumme", "ergebnis", "gesamtergebnis", "totalgénéral", "totalgeneral", "totale", "totaal", "итого", "合计", "合計",
}

// footer tells whether a table ends in a row of totals. That could be a job too, so it is refused, and not passed over.
type footer struct {
	// rows counts those seen. line and label are the last one's, if it starts with a label.
	rows, line int
	label      string
	// uses counts each label. One that comes more than once is a value, such as an operation's name.
	uses map[string]int
}

func (f *footer) see(line int, cells []string) {
	f.rows, f.label = f.rows+1, ""
	first := cmp.Or(cells...)
	if len(first) > 2*len("gesamtergebnis") || first[0] <= '9' && first[0] != '*' {
		return // Most rows are spared the folding.
	}
	if label := fold(strings.Trim(first, "*: ")); slices.Contains(totalsLabels, label) {
		if f.uses == nil {
			f.uses = map[string]int{}
		}
		f.line, f.label = line, first
		f.uses[first]++
	}
}

func (f *footer) fault() error {
	if f.rows == 1 || f.uses[f.label] != 1 {
		return nil
	}
	return onLine(f.line, fmt.Errorf("the last row starts with %q, so it looks like totals: remove it and any subtotals, or if it is a job, move it up", f.label))
}
