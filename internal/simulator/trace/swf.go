package trace

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/lib/textfile"
	"github.com/usher/usher/state/resource"
)

// The fields of Standard Workload Format that a replay reads, counted from 0.
const (
	swfNumber        = 0
	swfSubmit        = 1
	swfRun           = 3
	swfAllocated     = 4
	swfRequested     = 7
	swfRequestedTime = 8
	swfUser          = 11
	swfGroup         = 12
	swfQueue         = 14
	swfPartition     = 15
	swfFields        = 18
)

var swfTenants = map[string]int{"": swfUser, "user": swfUser, "group": swfGroup, "queue": swfQueue, "partition": swfPartition}

type swfReader struct {
	text   *textfile.Lines
	log    *builder
	facts  headerFacts
	tenant int
	rows   int64
}

func newSWFReader(text *textfile.Lines, log *builder, facts headerFacts, options Options) (rowReader, error) {
	tenant, ok := swfTenants[strings.ToLower(options.Tenant)]
	if !ok {
		return nil, fmt.Errorf("a log in Standard Workload Format has no column %q: its tenants can be user, group, queue or partition", options.Tenant)
	}
	log.Format, log.Origin = SWF, facts.startUnix*1000
	return &swfReader{text: text, log: log, facts: facts, tenant: tenant}, nil
}

// splitSWF also takes the separators that a spreadsheet leaves. A comma is one
// only where nothing else is, since it may be a decimal mark.
func splitSWF(line string) []string {
	fields := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == ';' || r == '"' || r == '|' })
	if len(fields) >= swfFields && !strings.HasSuffix(fields[0], ",") && fields[1] != "," {
		return fields
	}
	return strings.Fields(strings.NewReplacer(",", " ", ";", " ", `"`, " ", "|", " ").Replace(line))
}

func isSWFRow(line string) bool {
	fields := splitSWF(line)
	return len(fields) >= swfFields && !slices.ContainsFunc(fields[:swfRequestedTime+1], func(field string) bool {
		return strings.Trim(field, "+-.,0123456789eE") != ""
	})
}

func (r *swfReader) readRow() error {
	if isComment(r.text.Text) {
		return nil
	}
	r.rows++
	fields := splitSWF(r.text.Text)
	if len(fields) < swfFields {
		return fmt.Errorf("%w: a job in Standard Workload Format has %d fields, and this has %d", errIncomplete, swfFields, len(fields))
	}
	var values [swfRequestedTime + 1]float64
	for _, field := range [...]int{swfSubmit, swfRun, swfAllocated, swfRequested, swfRequestedTime} {
		var err error
		if values[field], err = parseNumber(fields[field], ' '); err != nil {
			return fmt.Errorf("field %d: %w", field+1, err)
		}
	}
	width := values[swfRequested]
	if width <= 0 {
		width = values[swfAllocated]
	}
	switch {
	case values[swfSubmit] > maxUnixSeconds || width > maxProcessors:
		return fmt.Errorf("the submit time %s or the %.0f processors are out of range", fields[swfSubmit], width)
	case values[swfSubmit] < 0:
		r.log.LeftOut[noSubmit]++
	case values[swfRun] <= 0:
		r.log.LeftOut[noRun]++
	case width <= 0:
		r.log.LeftOut[noWidth]++
	default:
		return r.log.add(Job{
			ID: fields[swfNumber], Submit: r.facts.startUnix*1000 + int64(math.Round(values[swfSubmit]*1000)),
			Run: milliseconds(values[swfRun]), Limit: milliseconds(values[swfRequestedTime]),
			Size: resource.Vector{CPU: int64(math.Ceil(width * ProcessorMHz))}, Count: 1, Priority: defaultPriority,
		}, swfName(fields[r.tenant]), swfName(fields[swfUser]), swfMeta(fields))
	}
	return nil
}

func swfName(field string) string {
	if field = strings.TrimSuffix(field, ".0"); field == "-1" {
		return ""
	}
	return field
}

func swfMeta(fields []string) (meta []Pair) {
	for _, key := range [...]string{"group", "partition", "queue"} {
		if value := swfName(fields[swfTenants[key]]); value != "" {
			meta = append(meta, Pair{key, value})
		}
	}
	return meta
}

func (r *swfReader) finish() error {
	// A site that recorded no limits at all still has a log worth replaying.
	if slices.ContainsFunc(r.log.Jobs, func(job Job) bool { return job.Limit > 0 }) {
		r.log.drop(noLimit, func(job Job) bool { return job.Limit == 0 })
	}
	// Published logs miss their own count by a few rows.
	if promised := r.facts.maxRecords; r.rows < promised-promised/100 && !r.facts.cleaned {
		r.log.warnf("the header speaks of %d rows, and there are %d: the log may be truncated", promised, r.rows)
	}
	return nil
}
