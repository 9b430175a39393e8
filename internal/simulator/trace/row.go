package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/state/resource"
)

// row reads the values of one row of a table. It keeps the first fault, and reads on as if the cell were empty.
type row struct {
	*tableReader
	values  []string
	err     error
	faultAt int
}

// stepID matches 12.0, 12.batch, 12_3.extern, 12+1.0 and, cut short, 12.ba+.
var stepID = regexp.MustCompile(`^\d+([_+]\d+)?\.(\d+|batch|extern|interactive|\w*\+\d*)$`)

// job returns the row's job, or else the reason to leave it out.
func (r *row) job() (job Job, reason string) {
	job.ID = r.name(colID)
	// A step has neither a user nor a limit, which tells where its ID is absent or cut short.
	if r.sacct && (stepID.MatchString(job.ID) || r.raw(colTenant) == "" && r.raw(colLimit) == "") {
		return job, isStep
	}
	if r.log.InMHz && r.has(colQueue) {
		queue := r.name(colQueue)
		if r.queues[queue] = true; r.options.Queue != "" && queue != r.options.Queue {
			return job, otherQueue
		}
	}
	// The tasks of an array may differ only in what sacct cut off their IDs, and must not pass for repeats.
	if job.ID == "" || r.ruler != nil && strings.HasSuffix(job.ID, "+") {
		job.ID = strings.TrimSpace(job.ID + " line " + strconv.Itoa(r.text.Number))
	}
	var submitted bool
	if job.Submit, submitted = r.instant(colSubmit); !submitted {
		return job, noSubmit
	}
	if job.Run, reason = r.runTime(); reason != "" {
		return job, reason
	}
	job.Limit = r.duration(colLimit)
	job.Count, job.Gang, job.Priority = 1, r.isGang(), defaultPriority
	if r.log.InMHz {
		job.Count = int32(max(1, r.amount(colCount, MaxCount)))
	}
	// Slurm's priority is the result of its own formula.
	if !r.sacct {
		job.Priority = int16(cmp.Or(r.amount(colPriority, 100), defaultPriority))
	}
	if job.Size.CPU, job.Size.Memory = r.size(); job.Size.CPU <= 0 {
		return job, noWidth
	}
	if r.options.GPUs {
		job.Size = job.Size.With(resource.GPU, r.gpus())
	}
	return job, ""
}

func (r *row) runTime() (ms int64, reason string) {
	start, started := r.instant(colStart)
	end, ended := r.instant(colEnd)
	state := strings.ToUpper(r.raw(colState))
	// Elsewhere a run time speaks for itself, but sacct gives one for jobs that have yet to end.
	trustRun := r.has(colRun) && !r.sacct
	switch {
	case state == "PENDING", r.has(colStart) && !started && !trustRun:
		return 0, notStarted
	case state == "RUNNING", state == "SUSPENDED", r.has(colEnd) && !ended && !trustRun:
		return 0, notEnded
	}
	if ms = r.duration(colRun); r.raw(colRun) == "" && started && ended {
		ms = milliseconds(float64(end-start) / 1000)
	}
	if ms <= 0 {
		return 0, noRun
	}
	return ms, ""
}

func (r *row) size() (cpuMHz, memoryMB int64) {
	processors := r.amount(colProcessors, maxProcessors)
	if processors == 0 {
		processors = first(r, colTRES, func(text string, _ column) (float64, error) {
			return parseAmount(tresAmount(text, "cpu"), r.separator, maxProcessors)
		})
	}
	cpu := cmp.Or(r.amount(colMHz, maxProcessors*ProcessorMHz), processors*ProcessorMHz)
	memory := first(r, colMemory, func(text string, _ column) (float64, error) {
		// Before Slurm 21.08, ReqMem is for each CPU or each node.
		times := 1.0
		if perCPU, ok := strings.CutSuffix(text, "c"); ok {
			text, times = perCPU, processors
		} else if perNode, ok := strings.CutSuffix(text, "n"); ok {
			text, times = perNode, max(1, r.amount(colNodes, maxProcessors))
		}
		megabytes, err := parseMegabytes(strings.TrimSuffix(text, "?"), r.separator)
		return megabytes * times, err
	})
	if memory == 0 {
		memory = first(r, colTRES, func(text string, _ column) (float64, error) {
			return parseMegabytes(tresAmount(text, "mem"), r.separator)
		})
	}
	return int64(math.Ceil(cpu)), int64(math.Ceil(min(memory, maxMemoryMB)))
}

// coreMHz returns 0 unless the row has its size both in MHz and in cores.
func (r *row) coreMHz() int64 {
	cores := r.amount(colProcessors, maxProcessors)
	if cores < 0.001 {
		return 0
	}
	return int64(math.Round(r.amount(colMHz, maxProcessors*ProcessorMHz) / cores))
}

// tresAmount picks one from a list such as "billing=4,cpu=4,mem=8G".
func tresAmount(list, name string) string {
	if strings.HasSuffix(list, "+") {
		list = list[:max(0, strings.LastIndexByte(list, ','))] // sacct cut the last entry short.
	}
	for entry := range strings.SplitSeq(list, ",") {
		if amount, ok := strings.CutPrefix(entry, name+"="); ok {
			return amount
		}
	}
	return "0"
}

// first returns the first value other than zero among a role's columns.
func first[T comparable](r *row, role role, parse func(string, column) (T, error)) (zero T) {
	for _, c := range r.columns[role] {
		text := r.values[c.at]
		if isAbsent(text) {
			continue
		}
		value, err := parse(text, c)
		if err == nil && value != zero {
			return value
		}
		if err != nil && r.ruler != nil && strings.HasSuffix(text, "+") {
			err = fmt.Errorf("sacct cut %q short: export with --parsable2", text)
		}
		if err != nil && r.err == nil {
			r.err, r.faultAt = fmt.Errorf("column %s: %w", c.name, err), c.at
		}
	}
	return zero
}

var absent = []string{"", "-", "-1", "unknown", "none", "null", "n/a", "#n/a", "na", "nan", "invalid", "unlimited", "infinite", "partition_limit", "partition+"}

func isAbsent(text string) bool {
	return slices.ContainsFunc(absent, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
}

// raw returns the cell of a role's preferred column.
func (r *row) raw(role role) string {
	if !r.has(role) {
		return ""
	}
	return r.values[r.columns[role][0].at]
}

// name strips the apostrophe that keeps a spreadsheet from taking text for a formula.
func (r *row) name(role role) string { return strings.TrimPrefix(r.raw(role), "'") }

func (r *row) tenant() string {
	name := r.name(colTenant)
	if r.ruler != nil && strings.HasSuffix(name, "+") {
		r.clipped++
	}
	return name
}

func (r *row) metaPairs() (pairs []Pair) {
	for _, c := range r.meta {
		if value := r.values[c.at]; value != "" {
			pairs = append(pairs, Pair{c.name, value})
		}
	}
	return pairs
}

func (r *row) amount(role role, most float64) float64 {
	return first(r, role, func(text string, _ column) (float64, error) { return parseAmount(text, r.separator, most) })
}

func (r *row) instant(role role) (ms int64, known bool) {
	ms = first(r, role, func(text string, c column) (int64, error) {
		ms, err := r.clock.parse(text, c.unit)
		known = known || err == nil
		return ms, err
	})
	return ms, known
}

func (r *row) duration(role role) int64 {
	return first(r, role, func(text string, c column) (int64, error) {
		unit := cmp.Or(c.unit, 1)
		if r.sacct && (c.name == "Timelimit" || strings.EqualFold(c.name, "TimelimitRaw")) {
			unit = 60
		}
		seconds, err := parseDuration(text, unit, r.separator, r.sacct)
		return milliseconds(seconds), err
	})
}

func (r *row) isGang() bool {
	return first(r, colGang, func(text string, _ column) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "y", "1":
			return true, nil
		case "false", "no", "n", "0":
			return false, nil
		}
		return false, errors.New(strconv.Quote(text) + " is neither true nor false")
	})
}
