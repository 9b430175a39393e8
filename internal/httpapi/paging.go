package httpapi

import (
	"iter"
	"math"
	"net/http"
	"slices"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/filter"
	"github.com/usher/usher/state"
)

// listing describes a list that can be paged and filtered.
type listing[Row any] struct {
	// rows starts at the row that ?next_token names.
	rows iter.Seq[Row]
	// keep, if set, passes over rows before any filter sees them.
	keep func(Row) bool
	// token is the next_token of the page that starts with a row.
	token func(Row) string
	// entry is what is sent for a row.
	entry func(Row) any
	// subject is what ?filter sees of a row. If nil, that is its entry.
	subject func(Row) any
	// columns is what ?filter knows beyond that.
	columns map[string]filter.Column[Row]
	// reversible says that rows heeds ?reverse.
	reversible bool
}

// page answers with the first ?per_page rows that pass ?filter, or with all.
func (l listing[Row]) page(r *request) (any, error) {
	perPage, err := r.perPage()
	if err != nil {
		return nil, err
	}
	if r.flag("reverse") && !l.reversible {
		return nil, invalid("this list has one order only: leave out reverse")
	}
	var wanted *filter.Filter[Row]
	if expression := r.param("filter"); expression != "" {
		if wanted, err = filter.New(expression, l.columns); err != nil {
			return nil, badFilter(err)
		}
	}
	if l.subject == nil {
		l.subject = l.entry
	}
	rows := l.passing(r, wanted)
	if perPage == 0 && wanted == nil {
		return l.stream(rows, math.MaxInt64), nil
	}

	// The rows are chosen first, since the token and any fault must be known before the body starts.
	var held []Row
	var count int64
	for row, err := range rows {
		if err != nil {
			return nil, err
		} else if perPage > 0 && count == perPage {
			r.w.Header().Set("X-Nomad-NextToken", l.token(row))
			break
		} else if count++; count <= maxHeldRows {
			held = append(held, row)
		}
	}
	if count > maxHeldRows {
		return l.stream(rows, count), nil
	}
	return listOf(slices.Values(held), l.entry), nil
}

// maxHeldRows bounds a page's memory, since archived rows are decoded for it. A longer page is read twice.
const maxHeldRows = 512

// stream answers with up to so many rows.
func (l listing[Row]) stream(rows iter.Seq2[Row, error], count int64) list {
	return func(yield func(any) bool) {
		left := count
		for row, err := range rows {
			if err != nil {
				panic(http.ErrAbortHandler) // Half a list must not pass for a whole one.
			} else if left--; !yield(l.entry(row)) || left == 0 {
				return
			}
		}
	}
}

// passing yields the rows that are kept and pass a filter, which may be nil. An error comes last.
func (l listing[Row]) passing(r *request, wanted *filter.Filter[Row]) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row := range l.rows {
			if err := r.spend(1); err != nil {
				yield(row, err)
				return
			}
			passes, err := l.keep == nil || l.keep(row), error(nil)
			if passes && wanted != nil {
				if passes, err = wanted.Passes(row, l.subject); err != nil {
					yield(row, badFilter(err))
					return
				}
			}
			if passes && !yield(row, nil) {
				return
			}
		}
	}
}

func (r *request) perPage() (int64, error) {
	perPage, err := r.number("per_page")
	if perPage > api.MaxPerPage {
		return 0, invalid("per_page is over the limit of %d: ask for smaller pages, or leave it out to have the whole list streamed", api.MaxPerPage)
	}
	return perPage, err
}

func (l listing[Row]) kept(yield func(Row) bool) {
	for row := range l.rows {
		if (l.keep == nil || l.keep(row)) && !yield(row) {
			return
		}
	}
}

// badFilter holds the words by which Nomad's clients know such an error.
func badFilter(err error) error {
	return invalid("%s: cannot use the filter: %v", nomad.ResultPaginatorErrorContent, err)
}

// numberedToken reads the next_token of a list whose rows are numbered. It is 0 on the first page.
func (r *request) numberedToken() (int64, error) {
	number, err := r.number("next_token")
	if err != nil {
		return 0, badToken(r.param("next_token"))
	}
	return number, nil
}

func badToken(token string) error {
	return invalid("next_token %.80q did not come from this list: pass the X-Nomad-NextToken of the page before", token)
}

func (r *request) setTotal(total int) { r.w.Header().Set(api.TotalHeader, strconv.Itoa(total)) }

// admits reports whether ?tenant and ?namespace, where given, admit a job.
// Queues span namespaces, so in their lists no namespace means all.
func (r *request) admits(tenant, namespace string) bool {
	return (r.param("tenant") == "" || r.param("tenant") == tenant) && (r.param("namespace") == "" || r.covers(namespace))
}

// admitsOwner reports whether ?user, where given, admits a job's owner.
func (r *request) admitsOwner(owner *state.Owner) bool {
	return r.param("user") == "" || r.param("user") == owner.GetName()
}
