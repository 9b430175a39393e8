package httpapi

import (
	"net/http"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/jobspec"
)

// validateJob answers 200 for an invalid job too, as Nomad does.
func (h *handler) validateJob(r *request) (any, error) {
	s, err := r.readSubmission()
	if err != nil {
		return nil, err
	}
	if err := r.checkQueueOf(s.Job); err != nil {
		return nil, err
	}
	warnings, err := h.Server.Validate(r.Context(), s.Job)
	answer := &nomad.JobValidateResponse{DriverConfigValidated: true, Warnings: strings.Join(warnings, "\n")}
	if err != nil {
		if statusOf(err) >= http.StatusInternalServerError {
			return nil, err
		}
		answer.Error, answer.ValidationErrors = err.Error(), strings.Split(err.Error(), "\n")
	}
	return answer, nil
}

// parseJob gives the parser neither the server's files nor its environment.
func (h *handler) parseJob(r *request) (any, error) {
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
	done, err := h.awaitTurn(r)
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
