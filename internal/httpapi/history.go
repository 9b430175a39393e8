package httpapi

import (
	"iter"
	"math"
	"strconv"

	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/state"
)

type numberedRecord struct {
	number uint64
	*state.Record
}

func (h *handler) queueHistory(r *request) (any, error) {
	from, err := r.number("next_token")
	if err != nil {
		return nil, badToken(r.param("next_token"))
	}
	view, err := h.read(r, watchJobs)
	if err != nil {
		return nil, err
	}
	rows := oldestFirst(view, uint64(from))
	if r.flag("reverse") {
		if r.param("next_token") == "" {
			from = math.MaxInt64
		}
		rows = newestFirst(view, uint64(from))
	}
	r.setTotal(int(view.HistoryEnd() - view.Header().RecordsDropped))
	// A queue that has been deleted still has its history, so the name is not checked.
	queue := r.param("node_pool")
	return listing[numberedRecord]{
		rows: rows, reversible: true,
		keep: func(row numberedRecord) bool {
			return (queue == "" || queue == row.Queue) && r.admits(row.Tenant, row.Namespace) && r.seesRecord(row.Record)
		},
		token: func(row numberedRecord) string { return strconv.FormatUint(row.number, 10) },
		entry: func(row numberedRecord) any { return convert.Record(row.Record) },
	}.page(r)
}

func oldestFirst(view *state.View, from uint64) iter.Seq[numberedRecord] {
	return func(yield func(numberedRecord) bool) {
		for number, row := range view.History(from) {
			if !yield(numberedRecord{number, row}) {
				return
			}
		}
	}
}

func newestFirst(view *state.View, from uint64) iter.Seq[numberedRecord] {
	return func(yield func(numberedRecord) bool) {
		for end := min(from+1, view.HistoryEnd()); end > view.Header().RecordsDropped; end-- {
			for row := range oldestFirst(view, end-1) {
				if !yield(row) {
					return
				}
				break
			}
		}
	}
}

// jobResult falls back on the history, so that a wait outlasts a purge or a collection.
func (h *handler) jobResult(r *request) (any, error) {
	view, job, err := h.readNamedJob(r)
	if job != nil {
		return convert.ResultOfJob(job), nil
	}
	if view != nil {
		if row := r.record(view); row != nil {
			return convert.ResultOfRecord(row, view.Header().JobsIndex), nil
		}
	}
	return nil, err
}
