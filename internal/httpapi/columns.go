package httpapi

import (
	"maps"
	"slices"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/httpapi/filter"
	"github.com/usher/usher/state"
)

// This file says what filters know of each list, beyond its entries' fields.

func texts[Text ~string](values ...Text) (texts []string) {
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return slices.Sorted(slices.Values(texts))
}

var (
	outcomeWords = texts(api.Succeeded, api.Failed, api.TimedOut, api.Stopped, api.Skipped)
	routeWords   = texts(api.Head, api.Overdue, api.Backfill)
	// Nomad's clients ask for a status that usher never gives.
	clientStatusWords = []string{
		nomad.AllocClientStatusPending, nomad.AllocClientStatusRunning, nomad.AllocClientStatusComplete,
		nomad.AllocClientStatusFailed, nomad.AllocClientStatusLost, nomad.AllocClientStatusUnknown,
	}
)

func jobText(of func(*state.Job) string) filter.Column[*state.Job] {
	return filter.Column[*state.Job]{Of: func(job *state.Job) []string { return []string{of(job)} }}
}

// jobColumns also spares the common filters the decoding of every job's spec.
var jobColumns = map[string]filter.Column[*state.Job]{
	"Status": {
		Words: append([]string{state.StatusPending, state.StatusRunning, state.StatusDead, "held", "awaiting dependencies", "periodic", "parameterized"}, outcomeWords...),
		Of:    convert.Statuses,
	},
	"Owner":     jobText(func(job *state.Job) string { return job.Owner.GetName() }),
	"ID":        jobText((*state.Job).GetId),
	"ParentID":  jobText((*state.Job).GetParentId),
	"Batch":     jobText((*state.Job).BatchID),
	"Namespace": jobText((*state.Job).GetNamespace),
	"NodePool":  jobText(func(job *state.Job) string { return job.Spec.Queue }),
}

var allocationColumns = map[string]filter.Column[*state.Allocation]{
	"ClientStatus": {Words: clientStatusWords, Of: func(row *state.Allocation) []string { return []string{convert.ClientStatus(row)} }},
	"Owner":        {Of: func(row *state.Allocation) []string { return []string{row.Owner.GetName()} }},
}

var (
	recordColumns = map[string]filter.Column[numberedRecord]{
		"Outcome": {Words: outcomeWords}, "Placement.Route": {Words: routeWords}, "Chosen": {Words: routeWords},
		"ID": {Of: func(row numberedRecord) []string { return []string{row.JobId} }},
	}
	queueJobColumns = map[string]filter.Column[int]{"Cause": {Words: texts(slices.Collect(maps.Keys(causeInWords))...)}}
)

// shownRecord is a record with the columns that its table derives. They are absent if the job never started.
type shownRecord struct {
	*api.Record
	Waited, Ran *time.Duration
	Score       *float64
	Chosen      *api.Route
}

func recordSubject(record *api.Record) shownRecord {
	p := record.Placement
	if p == nil {
		return shownRecord{Record: record}
	}
	return shownRecord{record, &p.Waited, new(record.FinishTime.Sub(record.StartTime)), &p.AdjustedPriority, &p.Route}
}
