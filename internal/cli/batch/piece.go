package batch

import (
	"context"
	"slices"

	"github.com/usher/usher/api"
)

// piece is one request's worth of jobs, which may take several tries.
type piece struct {
	jobs []Job
	// results has the zero value for the jobs in open, and reported says how many have been handed on.
	results  []Result
	open     []int
	reported int
}

func newPiece(jobs []Job) *piece {
	p := &piece{jobs: jobs, results: make([]Result, len(jobs)), open: make([]int, len(jobs))}
	for i := range p.open {
		p.open[i] = i
	}
	return p
}

// offer sends the first few open jobs, and returns why some are still open.
func (p *piece) offer(ctx context.Context, dispatch func(context.Context, []api.Dispatch) ([]api.DispatchResult, error), most int) (obstacle error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	request := make([]api.Dispatch, min(most, len(p.open)))
	for i := range request {
		request[i] = p.jobs[p.open[i]].Dispatch
	}
	results, err := dispatch(ctx, request)
	if err != nil {
		return err
	}
	for i, result := range results {
		if at := p.open[i]; mayPass(result.Status) {
			obstacle = &api.Error{StatusCode: result.Status, Message: result.Error}
		} else {
			p.results[at] = Result{p.jobs[at].Line, result}
		}
	}
	p.open = slices.DeleteFunc(p.open, func(at int) bool { return p.results[at] != Result{} })
	return obstacle
}

// settled returns the new results that no open job comes before.
func (p *piece) settled() []Result {
	from := p.reported
	if p.reported = len(p.jobs); len(p.open) > 0 {
		p.reported = p.open[0]
	}
	return p.results[from:p.reported]
}

// stragglers returns the other results, for a batch that ends here.
func (p *piece) stragglers() []Result {
	return slices.DeleteFunc(p.results[p.reported:], func(r Result) bool { return r == Result{} })
}
