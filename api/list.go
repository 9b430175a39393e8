package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Headers that describe a list, whose body is a bare JSON array.
const (
	// TotalHeader is the number of entries over all pages.
	TotalHeader = "X-Usher-Total"
	// HistoryEndHeader is the NextToken that lists, oldest first, the jobs that finish after this answer.
	HistoryEndHeader = "X-Usher-History-End"
	// RankedAtHeader is the instant, in RFC 3339, at which the order held.
	RankedAtHeader = "X-Usher-Ranked-At"
	// RankingAgeHeader is how many milliseconds ago that was.
	RankingAgeHeader = "X-Usher-Ranking-Age"
)

// MaxPerPage is the largest page that a server gives.
const MaxPerPage = 100_000

// ListOptions narrows a list and picks a page of it.
type ListOptions struct {
	// Queue is the queue's name. Empty means "default", but every queue for History.
	Queue string
	// Tenant, User and Namespace keep only their jobs. Positions stay those in the whole queue.
	Tenant    string
	User      string
	Namespace string
	// Node keeps what is of the node with that name or ID. Only QueueNodes and QueueAllocations take it.
	Node string
	// Filter is a go-bexpr expression over the entries' fields.
	Filter string
	// PerPage is the most entries to return, up to MaxPerPage. 0 means all.
	PerPage int
	// NextToken is the one from the page before.
	NextToken string
	// Reverse puts the newest first. Only History takes it.
	Reverse bool
}

// Page is one page of a list.
type Page[Entry any] struct {
	Entries []Entry
	// NextToken asks for the next page. It is empty on the last.
	NextToken string
	// Total counts the entries of all pages, before Tenant, Namespace and Filter narrow them.
	Total int
	// RankedAt is when the order of QueueJobs held, and RankingAge how long ago that was.
	RankedAt   time.Time
	RankingAge time.Duration
}

func (o ListOptions) params() url.Values {
	values := params("node_pool", o.Queue, "tenant", o.Tenant, "user", o.User, "namespace", o.Namespace, "node", o.Node, "filter", o.Filter, "next_token", o.NextToken)
	if o.PerPage != 0 {
		values.Set("per_page", strconv.Itoa(o.PerPage))
	}
	if o.Reverse {
		values.Set("reverse", "true")
	}
	return values
}

func list[Entry any](ctx context.Context, c *Client, path string, query url.Values) (*Page[Entry], error) {
	page := new(Page[Entry])
	header, err := c.call(ctx, http.MethodGet, path, query, nil, &page.Entries)
	if err != nil {
		return nil, err
	}
	page.NextToken = header.Get("X-Nomad-NextToken")
	page.Total, _ = strconv.Atoi(header.Get(TotalHeader))
	page.RankedAt, _ = time.Parse(time.RFC3339Nano, header.Get(RankedAtHeader))
	age, _ := strconv.Atoi(header.Get(RankingAgeHeader))
	page.RankingAge = time.Duration(age) * time.Millisecond
	return page, nil
}
