package trace

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/lib/textfile"
)

// Options settles what a log leaves open. The zero value suits most logs.
type Options struct {
	// Tenant is the column that names tenants, in place of the usual one.
	Tenant string
	// Queue picks one queue's jobs from a history of usher's.
	Queue string
	// Dates is the order of dates such as 01/02/2030, for a log in which none shows it.
	Dates DateOrder
	// GPUs makes them part of jobs' sizes. Without it, a log that has any brings a warning.
	GPUs bool
}

// Read reads a log of any format, gzipped or not.
func Read(source io.Reader, options Options) (*Log, error) {
	log, err := read(source, options)
	seeker, seekable := source.(io.Seeker)
	if !errors.Is(err, errDateOrder) || !seekable {
		return log, err
	}
	// One date with a day above 12 settles the order of all.
	var readings []*Log
	var faults []error
	for _, options.Dates = range []DateOrder{MonthFirst, DayFirst} {
		if _, unseekable := seeker.Seek(0, io.SeekStart); unseekable != nil {
			return nil, err
		}
		if log, fault := read(source, options); fault != nil {
			faults = append(faults, fault)
		} else {
			readings = append(readings, log)
		}
	}
	switch {
	case len(readings) == 0:
		// The order that got further is the likelier to be right.
		return nil, slices.MaxFunc(faults, func(a, b error) int { return lineOf(a) - lineOf(b) })
	case len(readings) == 2 && !slices.Equal(readings[0].Jobs, readings[1].Jobs):
		return nil, err
	}
	return readings[0], nil
}

// lineError is a fault in one row.
type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.error) }
func (e lineError) Unwrap() error { return e.error }

func lineOf(err error) int {
	fault, _ := errors.AsType[lineError](err)
	return fault.line
}

// rowReader adds the job on the current line to the log, or counts why it does not.
type rowReader interface {
	readRow() error
	// finish deals with what only the whole log shows.
	finish() error
}

func read(source io.Reader, options Options) (*Log, error) {
	opened, err := textfile.Open(source)
	if err != nil {
		return nil, err
	}
	text := textfile.NewLines(opened)
	log := newBuilder()
	rows, err := recognize(text, log, options)
	if err != nil {
		return nil, err
	}
	for text.Next() {
		if textfile.IsBlank(text.Text) {
			continue
		}
		line := text.Number
		switch err := rows.readRow(); {
		case err == nil:
		case text.Unended && errors.Is(err, errIncomplete), text.Unended && text.Number == line && endsTooSoon(text):
			log.LeftOut[cutShort]++
			log.warnf("line %d, the last, is cut short and was left out: the log may be truncated", line)
		case lineOf(err) > 0:
			return nil, err
		default:
			return nil, lineError{line, err}
		}
	}
	if text.Err != nil {
		return nil, text.Err
	}
	if text.Truncated {
		log.warnf("the gzip file is truncated: only its first %d lines were read", text.Number)
	}
	if err := rows.finish(); err != nil {
		return nil, err
	}
	return log.finish()
}

// endsTooSoon reads past the last line, which is when a truncated gzip file shows itself.
func endsTooSoon(text *textfile.Lines) bool { return !text.Next() && text.Truncated }

var errNotText = errors.New("the text is not UTF-8: save the file as UTF-8")

// errIncomplete marks the faults that cutting a row short would cause.
var errIncomplete = errors.New("the row is incomplete")

// recognize reads up to the first row, past comments and titles.
func recognize(text *textfile.Lines, log *builder, options Options) (rowReader, error) {
	var closest *header
	var facts headerFacts
	for titles := 0; titles < maxPreamble && text.Next(); {
		if textfile.IsBlank(text.Text) {
			continue
		}
		// Published logs credit people in any encoding, and nothing of that is used.
		if err := text.Check(); err != nil && (!isComment(text.Text) || strings.Contains(text.Text, "\x00")) {
			return nil, err
		}
		h := parseHeader(text.Text, text.Number, options.Tenant)
		if h.missing() == nil {
			log.Processors = facts.processors()
			return newTableReader(text, log, h, options)
		}
		if isComment(text.Text) {
			facts.note(text.Text)
			continue
		}
		if isSWFRow(text.Text) {
			text.Hold()
			log.Processors = facts.processors()
			return newSWFReader(text, log, facts, options)
		}
		if titles++; h.known >= 2 && (closest == nil || h.known > closest.known) {
			closest = h
		}
	}
	switch {
	case text.Err != nil:
		return nil, text.Err
	case closest != nil:
		return nil, lineError{closest.line, closest.missing()}
	case text.Truncated:
		return nil, errors.New("the gzip file is truncated before its first job")
	case text.Number == 0 || facts.comments > 0 && facts.comments == text.Number:
		return nil, NoJobs(nil)
	}
	return nil, errors.New("this is not a log that usher knows: it found neither the 18 numbers of a job in Standard Workload Format, " +
		"nor a header row with columns such as submit, run_time and cpus. From Slurm, export with: " + sacctCommand)
}

func isComment(line string) bool {
	line = strings.TrimLeft(line, " \t\"")
	return strings.HasPrefix(line, ";") || strings.HasPrefix(line, "#")
}

// headerFacts is what a log's opening comments say.
type headerFacts struct {
	comments                      int
	maxProcs, maxNodes, startUnix int64
	maxRecords                    int64
	// cleaned says that rows were taken out, which maxRecords may still count.
	cleaned bool
}

var headerFact = regexp.MustCompile(`(?i)^[\s",;#]*(MaxProcs|MaxNodes|MaxRecords|UnixStartTime)\s*:[\s",;]*(\d{1,11})\b`)

var saysCleaned = regexp.MustCompile(`(?i)\b(not (been |a )?)?(cleaned\b|jobs? (were )?removed\b)`)

func (f *headerFacts) note(comment string) {
	f.comments++
	if match := saysCleaned.FindStringSubmatch(comment); match != nil && match[1] == "" {
		f.cleaned = true
	}
	match := headerFact.FindStringSubmatch(comment)
	if match == nil {
		return
	}
	value, _ := strconv.ParseInt(match[2], 10, 64) // The pattern admits only what fits.
	switch strings.ToLower(match[1]) {
	case "maxprocs":
		f.maxProcs = value
	case "maxnodes":
		f.maxNodes = value
	case "maxrecords":
		f.maxRecords = value
	default:
		f.startUnix = value
	}
}

func (f *headerFacts) processors() int64 {
	if f.maxProcs > 0 {
		return min(f.maxProcs, maxProcessors)
	}
	return min(f.maxNodes, maxProcessors)
}
