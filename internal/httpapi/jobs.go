package httpapi

import (
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-bexpr/grammar"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/httpapi/filter"
	"github.com/usher/usher/state"
)

func listJobs(r *request) (any, error) {
	from, err := parseJobToken(r.param("next_token"))
	if err != nil {
		return nil, err
	}
	if err := r.checkNamespace(); err != nil {
		return nil, err
	}
	view, err := r.read(watchJobs)
	if err != nil {
		return nil, err
	}
	jobs := view.JobsWith(outcomesWanted(r.param("filter")), r.namespace(), r.param("prefix"), from)
	if wantsOnlyParents(r.param("filter")) {
		jobs = view.Parents(r.namespace(), r.param("prefix"), from)
	}
	specs := r.specs(view)
	withMeta := r.flag("meta")
	return listing[*state.Job]{
		rows:    jobs,
		keep:    func(job *state.Job) bool { return r.caller().Sees(view, job) && r.admitsOwner(job.Owner) },
		token:   jobToken,
		columns: jobColumns,
		entry:   func(job *state.Job) any { return specs.JobStub(job, withMeta) },
		subject: func(job *state.Job) any { return specs.Job(job) },
	}.page(r)
}

// jobToken is escaped, as it travels in a header. A namespace holds no dot.
func jobToken(job *state.Job) string { return job.Namespace + "." + url.PathEscape(job.Id) }

func parseJobToken(token string) (state.JobID, error) {
	namespace, escaped, found := strings.Cut(token, ".")
	id, err := url.PathUnescape(escaped)
	if token != "" && (!found || err != nil) {
		return state.JobID{}, badToken(token)
	}
	return state.JobID{Namespace: namespace, ID: id}, nil
}

// outcomesWanted spares a search for what waits, runs or has failed a pass over all that has succeeded.
func outcomesWanted(text string) state.Outcomes {
	if !strings.Contains(text, "Status") {
		return state.AnyOutcome
	}
	wanted, err := filter.New(text, jobColumns)
	mayPass := func(outcome string) bool { return wanted.MayPass("Status", state.StatusDead, outcome) }
	switch {
	case err != nil || mayPass(string(api.Succeeded)):
		return state.AnyOutcome
	case slices.ContainsFunc(outcomeWords, mayPass):
		return state.NotSucceeded
	}
	return state.NoOutcome
}

// wantsOnlyParents recognizes the filters with which Nomad's CLI looks for the
// job to dispatch or force. Otherwise each dispatch would pass over all the earlier ones.
func wantsOnlyParents(text string) bool {
	if !strings.Contains(text, "nil") || len(text) > filter.MaxLength {
		return false
	}
	expression, err := grammar.Parse("", []byte(text), grammar.MaxExpressions(filter.MaxSteps))
	if err != nil {
		return false
	}
	requires := func(field string, operator grammar.MatchOperator) bool {
		return slices.ContainsFunc(conjuncts(expression), func(match *grammar.MatchExpression) bool {
			return match.Selector.String() == field && match.Operator == operator && (match.Value == nil || match.Value.Raw == "")
		})
	}
	return requires("Periodic", grammar.MatchIsNotNil) || requires("ParameterizedJob", grammar.MatchIsNotNil) && requires("ParentID", grammar.MatchEqual)
}

// conjuncts returns the comparisons that must all hold for the expression to hold.
func conjuncts(expression any) []*grammar.MatchExpression {
	switch node := expression.(type) {
	case *grammar.MatchExpression:
		return []*grammar.MatchExpression{node}
	case *grammar.BinaryExpression:
		if node.Operator == grammar.BinaryOpAnd {
			return append(conjuncts(node.Left), conjuncts(node.Right)...)
		}
	}
	return nil
}

// readAboutJob is read for the routes that are about one job, which need not exist.
func (r *request) readAboutJob() (*state.View, error) {
	view, err := r.read(watchJob(r.namespace(), r.name))
	if err != nil {
		return nil, err
	}
	return view, r.checkJob(view, view.Job(r.namespace(), r.name))
}

// readNamedJob is readAboutJob for a job that must exist. If it does not, the view comes with the error.
func (r *request) readNamedJob() (*state.View, *state.Job, error) {
	view, err := r.readAboutJob()
	if err != nil {
		return nil, nil, err
	}
	job, err := view.FindJob(r.namespace(), r.name)
	return view, job, err
}

func readJob(r *request) (any, error) {
	view, job, err := r.readNamedJob()
	if err != nil {
		return nil, err
	}
	return r.specs(view).Job(job), nil
}

func jobSummary(r *request) (any, error) {
	view, job, err := r.readNamedJob()
	if err != nil {
		return nil, err
	}
	return convert.JobSummary(view, job), nil
}

// Batch jobs have no deployments, but Nomad's CLI asks.
func jobDeployment(r *request) (any, error) {
	_, err := r.readAboutJob()
	return null, err
}

func jobDeployments(r *request) (any, error) {
	_, err := r.readAboutJob()
	return []any{}, err
}
