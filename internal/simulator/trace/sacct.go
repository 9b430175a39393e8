package trace

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/lib/textfile"
)

// freeText lists the columns that hold whatever a user typed, as simplify spells them.
var freeText = []string{
	"jobname", "submitline", "comment", "admincomment", "systemcomment", "extra", "constraints",
	"workdir", "stdin", "stdout", "stderr", "container", "wckey", "reason", "licenses",
}

var sacctID = regexp.MustCompile(`^\d+([_+.]\S*)?$`)

// sacctReader reads sacct's own output. That quotes nothing, so free text may
// hold separators and line breaks. Such a row is pieced together if that can
// be done in only one way, and otherwise left out.
type sacctReader struct {
	*tableReader
	// free has the places of the columns of free text.
	free []int
	// broken is the lines so far of a row that cannot be read yet.
	broken string
	// fault is what is wrong with it, for as long as it is one line with all of its cells.
	fault error
	// brokenAt is its first line, and firstLost that of the first row that was left out.
	brokenAt, firstLost int
}

// withFreeText returns r itself for a table without any.
func withFreeText(r *tableReader) rowReader {
	s := &sacctReader{tableReader: r}
	for at, name := range r.cells {
		if slices.Contains(freeText, simplify(name)) {
			s.free = append(s.free, at)
		}
	}
	if !r.unquoted || s.free == nil {
		return r
	}
	return s
}

func (r *sacctReader) readRow() error {
	line := r.text.Text
	cells := r.split(line)
	if r.broken == "" && r.isFrame(cells) {
		return nil
	}
	begins, certain := r.begins(cells)
	if begins {
		read, fault := r.readWhole(cells)
		if read || certain {
			if err := r.giveUp(); err != nil {
				return err
			}
		}
		if read || errors.Is(fault, errDateOrder) {
			return fault
		}
		if r.broken == "" {
			r.broken, r.brokenAt, r.fault = line, r.text.Number, fault
			return r.cutShort()
		}
	}
	if r.broken == "" {
		// After free text in the last column, this is the rest of a row that has been read.
		if !slices.Contains(r.free, r.named()-1) {
			r.broken, r.brokenAt = line, r.text.Number
		}
		return nil
	}
	r.broken, r.fault = r.broken+"\n"+line, nil
	if read, err := r.readWhole(r.split(r.broken)); read {
		r.broken = ""
		return err
	}
	if len(r.broken) > textfile.MaxLineBytes || r.text.Number-r.brokenAt > maxFreeLines {
		return r.giveUp()
	}
	return r.cutShort()
}

// maxFreeLines bounds the lines of one row.
const maxFreeLines = 1000

// begins reports whether a line could be a row's first, and whether it surely is.
func (r *sacctReader) begins(cells []string) (could, surely bool) {
	if !r.has(colID) {
		return true, false
	}
	at := r.columns[colID][0].at
	if at > r.free[0] {
		return true, false
	}
	could = len(cells) > at+1 && sacctID.MatchString(cells[at])
	return could, could
}

// readWhole takes in the row if it is all there, and can be read in just one way.
// Otherwise it returns the fault, if any, of a row that has a cell for each column.
func (r *sacctReader) readWhole(cells []string) (read bool, err error) {
	if last := len(cells) - 1; r.ruler != nil && last < len(r.cells)-1 && slices.Contains(r.free, last) {
		return false, nil // The line ends within free text.
	}
	surplus := max(0, len(cells)-len(r.cells))
	var found *reading
	for _, at := range r.free {
		values := cells
		if surplus > 0 {
			values = slices.Concat(cells[:at], []string{strings.Join(cells[at:at+surplus+1], string(r.separator))}, cells[at+surplus+1:])
		}
		if values, err = r.align(values); err != nil {
			return false, nil
		}
		one := r.read(values)
		if _, submitted := one.instant(colSubmit); surplus == 0 {
			if one.err != nil {
				return false, one.err
			}
			return true, r.take(one)
		} else if errors.Is(one.err, errDateOrder) {
			return false, one.err
		} else if one.err != nil || !submitted {
			continue
		}
		if found != nil && !found.equal(one) {
			return false, nil
		}
		found = one
	}
	if found == nil {
		return false, nil
	}
	return true, r.take(found)
}

// cutShort returns an error if the file ends in the middle of the broken row.
func (r *sacctReader) cutShort() error {
	if !r.text.Unended {
		return nil
	}
	r.broken, r.fault = "", nil
	return errIncomplete
}

// giveUp leaves out the broken row, if there is one. If no line followed on from it, free text is not to blame.
func (r *sacctReader) giveUp() error {
	if r.fault != nil {
		return lineError{r.brokenAt, r.fault}
	}
	if r.broken != "" {
		r.log.LeftOut[garbled]++
		r.broken, r.firstLost = "", cmp.Or(r.firstLost, r.brokenAt)
	}
	return nil
}

func (r *sacctReader) finish() error {
	if err := r.giveUp(); err != nil {
		return err
	}
	if r.firstLost > 0 {
		r.log.warnf("line %d starts the first row whose cells cannot be told apart: export without %s", r.firstLost, r.cells[r.free[0]])
	}
	return r.tableReader.finish()
}
