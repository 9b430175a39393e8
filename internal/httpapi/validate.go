package httpapi

import (
	"context"
	"net/http"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
)

// readTrial reads a job that is only to be tried out, on a queue that the token may use.
func (r *request) readTrial() (*submission, error) {
	body, err := r.readSubmission()
	if err != nil {
		return nil, err
	}
	return body, r.checkQueueOf(body.Job)
}

// validateJob answers 200 for an invalid job too, as Nomad does.
func (s *submissions) validateJob(r *request) (any, error) {
	body, err := r.readTrial()
	if err != nil {
		return nil, err
	}
	answer := &nomad.JobValidateResponse{DriverConfigValidated: true}
	switch _, warnings, err := s.server.Compile(r.Context(), leader.Registration{Job: body.Job}); {
	case err == nil:
		answer.Warnings = strings.Join(warnings, "\n")
	case statusOf(err) >= http.StatusInternalServerError:
		return nil, err
	default:
		answer.Error, answer.ValidationErrors = err.Error(), strings.Split(err.Error(), "\n")
	}
	return answer, nil
}

// parseJob gives the parser neither the server's files nor its environment.
func (s *submissions) parseJob(r *request) (any, error) {
	var body struct {
		nomad.JobsParseRequest
		HCLv1 bool
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.JobHCL == "" || body.HCLv1 {
		return nil, invalid(`send the text of an HCL 2 jobspec as {"JobHCL": "..."}`)
	}
	done, err := s.awaitTurn(r)
	if err != nil {
		return nil, err
	}
	defer done()
	file, err := jobspec.Parse("input.hcl", []byte(body.JobHCL), jobspec.Options{Variables: body.Variables})
	if err != nil {
		return nil, invalid("%v", err)
	}
	if body.Canonicalize {
		jobspec.Canonicalize(file.Job)
	}
	return file.Job, nil
}

// awaitTurn comes before work that may take a processor for a good part of a second.
func (s *submissions) awaitTurn(r *request) (done func(), err error) {
	ctx, cancel := context.WithTimeout(r.Context(), turnPatience)
	defer cancel()
	if s.load.costly.Acquire(ctx, 1) != nil {
		return nil, overloaded("the server is at its limit of jobspecs being parsed at once: try again")
	}
	return func() { s.load.costly.Release(1) }, nil
}
