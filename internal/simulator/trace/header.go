package trace

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const sacctCommand = "sacct --allusers --allocations --duplicates --parsable2 --starttime=now-30days " +
	"--format=JobID,User,Account,Partition,Submit,Start,Elapsed,Timelimit,AllocCPUS,NNodes,ReqMem,AllocTRES,State"

// role is what a column tells.
type role int

const (
	colID role = iota
	colSubmit
	colStart
	colEnd
	colRun
	colLimit
	colProcessors
	colTRES
	colMHz
	colMemory
	colGPUs
	colNodes
	colCount
	colGang
	colPriority
	colTenant
	colOwner
	colState
	colQueue
	roles
)

// names lists each role's columns, as simplify spells them. Where a log has
// several, the first that holds a value counts.
var names = [roles][]string{
	colID:         {"id", "jobid", "jobidraw", "jobnumber", "job"},
	colSubmit:     {"submit", "submittime", "submitted", "submittedat", "submissiontime", "arrival", "arrivaltime"},
	colStart:      {"start", "starttime", "started", "startedat"},
	colEnd:        {"end", "endtime", "ended", "endedat", "finish", "finishtime", "finished", "finishedat"},
	colRun:        {"elapsedraw", "elapsed", "runtime", "run", "duration"},
	colLimit:      {"timelimit", "timelimitraw", "limit", "requestedtime", "reqtime", "walltime"},
	colProcessors: {"alloccpus", "ncpus", "reqcpus", "cpus", "cores", "procs", "processors", "requestedprocessors", "allocatedprocessors", "width"},
	colTRES:       {"alloctres", "reqtres"},
	colMHz:        {"cpumhz"},
	colMemory:     {"memorymb", "memmb", "memory", "mem", "reqmem"},
	colGPUs:       {"gpus", "ngpus", "numgpus", "numgpu", "gpucount", "gpunum", "allocgpus", "reqgpus", "allocatedgpus", "requestedgpus", "gpu"},
	colNodes:      {"nnodes", "allocnodes", "reqnodes", "nodes"},
	colCount:      {"count"},
	colGang:       {"gang"},
	colPriority:   {"priority"},
	colTenant:     {"tenant", "user", "username", "userid", "uid", "team", "owner", "account", "group", "namespace"},
	colOwner:      {"owner", "user", "username", "userid", "uid"},
	colState:      {"state"},
	colQueue:      {"queue"},
}

var (
	// sacctOnly are the columns that give sacct's output away.
	sacctOnly = []string{"jobidraw", "elapsedraw", "timelimitraw", "alloccpus", "reqcpus", "alloctres", "reqtres", "nnodes", "reqmem"}
	// metaColumns become meta keys, as does any column named meta.KEY.
	metaColumns = []string{"account", "group", "partition", "qos", "deadline"}
	// unitSeconds holds the endings that give a duration's unit.
	unitSeconds = map[string]float64{
		"": 0, "ms": 0.001, "s": 1, "sec": 1, "secs": 1, "seconds": 1,
		"min": 60, "mins": 60, "minutes": 60, "h": 3600, "hours": 3600,
	}
)

type column struct {
	at   int
	name string
	// unit is the seconds that a bare number stands for, or 0 if the name does not say.
	unit float64
}

// header is one line, taken for the names of a table's columns.
type header struct {
	line      int
	separator byte
	cells     []string
	columns   [roles][]column
	meta      []column
	// known counts the roles that have a column.
	known int
	sacct bool
	// unquoted says that the table is as sacct printed it, where a quote is text like any other.
	unquoted bool
	// tenantBy is the column that the user chose, if any.
	tenantBy string
}

// parseHeader splits a line by the separator that brings out the most columns.
func parseHeader(line string, number int, tenantBy string) *header {
	separators := "|\t,; "
	if strings.HasPrefix(line, ";") {
		separators = ";" // Otherwise it is a comment, which may well list the fields.
	}
	var best *header
	for _, separator := range []byte(separators) {
		cells, _ := splitCells(line, separator) // A line that is no row has no columns.
		h := &header{line: number, separator: separator, cells: cells, tenantBy: tenantBy}
		// Spaces come last, and must not take apart the names that a real separator has found.
		if h.identify(); best == nil || h.known > best.known && (separator != ' ' || best.known < 2) {
			best = h
		}
	}
	best.unquoted = best.sacct && !strings.ContainsAny(line, `",;`)
	return best
}

func simplify(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func (h *header) identify() {
	simple := make([]string, len(h.cells))
	for at, cell := range h.cells {
		simple[at] = simplify(cell)
		if len(cell) > len("meta.") && strings.EqualFold(cell[:len("meta.")], "meta.") {
			h.meta = append(h.meta, column{at: at, name: cell[len("meta."):]})
		} else if slices.Contains(metaColumns, simple[at]) {
			h.meta = append(h.meta, column{at: at, name: simple[at]})
		}
	}
	for role, wanted := range names {
		if role == int(colTenant) && h.tenantBy != "" {
			wanted = []string{simplify(h.tenantBy)}
		}
		timed := role >= int(colSubmit) && role <= int(colLimit)
		for _, name := range wanted {
			for at := range simple {
				ending, found := strings.CutPrefix(simple[at], name)
				if unit, isUnit := unitSeconds[ending]; found && (ending == "" || timed && isUnit) {
					h.columns[role] = append(h.columns[role], column{at, h.cells[at], unit})
				}
			}
		}
		if role != int(colOwner) { // Its column may be the tenant's too.
			h.known += min(1, len(h.columns[role]))
		}
	}
	has := func(name string) bool { return slices.Contains(simple, name) }
	h.sacct = slices.ContainsFunc(sacctOnly, has) || slices.Contains(h.cells, "NCPUS") ||
		has("jobid") && (has("elapsed") || has("ncpus") || h.separator == '|')
}

func (h *header) has(role role) bool { return len(h.columns[role]) > 0 }

// missing returns an error that names the columns that a replay cannot do without, or nil.
func (h *header) missing() error {
	var lacking []string
	need := func(present bool, inCSV, inSacct string) {
		if !present && h.sacct {
			lacking = append(lacking, inSacct)
		} else if !present {
			lacking = append(lacking, inCSV)
		}
	}
	need(h.has(colSubmit), "submit", "Submit")
	need(h.has(colRun) || h.has(colStart) && h.has(colEnd), "run_time (or start and end)", "Elapsed (or Start and End)")
	need(h.has(colProcessors) || h.has(colTRES) || h.has(colMHz), "cpus (or cpu_mhz)", "AllocCPUS (or NCPUS or ReqCPUS)")
	need(h.has(colLimit) || !h.sacct, "", "Timelimit")
	need(h.has(colTenant) || h.tenantBy != "" || !h.sacct, "", "User (or Account)")
	need(h.has(colTenant) || h.tenantBy == "", h.tenantBy, h.tenantBy)
	switch {
	case lacking == nil:
		return nil
	case h.sacct:
		return fmt.Errorf("the header has no column %s. Export the log with: %s", strings.Join(lacking, ", nor "), sacctCommand)
	}
	return fmt.Errorf("the header has no column %s: add it, or rename one of %.200q", strings.Join(lacking, ", nor "), strings.Join(h.cells, ", "))
}

// repeatedColumn returns an error if two columns that a replay reads have one name.
func (h *header) repeatedColumn(withGPUs bool) error {
	for at, columns := range h.columns {
		if !withGPUs && role(at) == colGPUs {
			continue
		}
		// Asking sacct for a field twice prints the same twice.
		if len(columns) > 1 && !h.sacct && simplify(columns[0].name) == simplify(columns[1].name) {
			return fmt.Errorf("the header has two columns named %q: remove one", columns[0].name)
		}
	}
	return nil
}
