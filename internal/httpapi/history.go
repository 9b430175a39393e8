package httpapi

import (
	"math"
	"strconv"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/state"
)

type numberedRecord struct {
	number uint64
	*state.Record
}

func queueHistory(r *request) (any, error) {
	from, err := r.numberedToken()
	if err != nil {
		return nil, err
	}
	view, err := r.read(watchJobs)
	if err != nil {
		return nil, err
	}
	// A queue that has been deleted still has its history, so the name is not checked.
	query := state.HistoryQuery{From: uint64(from), Reverse: r.flag("reverse"), Queue: r.param("node_pool"), Tenant: r.param("tenant"), Owner: r.param("user")}
	if r.caller().Limited() {
		query.Reaches = r.caller().Reaches
	}
	if query.Reverse && r.param("next_token") == "" {
		query.From = math.MaxUint64
	}
	if r.namespace() != state.AllNamespaces {
		query.Namespace = r.param("namespace")
	}
	if query.Tenant+query.Owner+query.Queue+query.Namespace != "" || r.caller().Limited() {
		if err := r.spendOnHistory(view); err != nil {
			return nil, err
		}
	}
	r.setTotal(int(view.HistoryEnd() - view.Header().RecordsDropped))
	r.w.Header().Set(api.HistoryEndHeader, strconv.FormatUint(view.HistoryEnd(), 10))
	return listing[numberedRecord]{
		rows: func(yield func(numberedRecord) bool) {
			for number, row := range view.History(query) {
				if !yield(numberedRecord{number, row}) {
					return
				}
			}
		},
		reversible: true,
		columns:    recordColumns,
		token:      func(row numberedRecord) string { return strconv.FormatUint(row.number, 10) },
		entry:      func(row numberedRecord) any { return row.entry(r) },
		subject:    func(row numberedRecord) any { return recordSubject(row.entry(r)) },
	}.page(r)
}

func (row numberedRecord) entry(r *request) *api.Record {
	record := r.specs(r.store.View()).Record(row.Record)
	record.Number = row.number
	return record
}

// jobResult falls back on the history, so that a wait outlasts a purge or a collection.
func jobResult(r *request) (any, error) {
	view, job, err := r.readNamedJob()
	if job != nil {
		return convert.ResultOfJob(job), nil
	}
	if view != nil {
		if batch := r.batch(view); batch != nil {
			return convert.ResultOfBatch(batch, view.Header().JobsIndex), nil
		} else if row := r.record(view); row != nil {
			return convert.ResultOfRecord(row, view.Header().JobsIndex), nil
		}
	}
	return nil, err
}

// spendOnHistory comes before a search that may pass over every record, each of which costs far less than a row.
func (r *request) spendOnHistory(view *state.View) error {
	return r.spend(int(view.HistoryEnd()-view.Header().RecordsDropped) / 64)
}
