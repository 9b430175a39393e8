package httpapi_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLogs(t *testing.T) {
	r := start(t, "")
	gate := filepath.Join(r.Dir, "gate")
	r.submit(job("talker", fmt.Sprintf("echo one; echo oops >&2; until [ -e %s ]; do sleep 0.05; done; echo two", gate)))
	r.awaitRunning("talker")
	allocation := r.allocationOf("talker")

	frames, faults := r.nomad.AllocFS().Logs(allocation, true, "task", "stdout", "start", 0, nil, nil)
	var followed string
	for open := true; open; {
		select {
		case frame, ok := <-frames:
			if open = ok; ok {
				followed += string(frame.Data)
				require.NoError(t, os.WriteFile(gate, nil, 0o600), "the task goes on only once its first line has come")
			}
		case err := <-faults:
			require.NoError(t, err)
		}
	}
	assert.Equal(t, "one\ntwo\n", followed)

	logs := func(query string) answer {
		return r.call("GET", "/v1/client/fs/logs/"+allocation.ID+"?plain&"+query, "")
	}
	assert.Equal(t, "oops\n", logs("task=task&type=stderr").body)
	assert.Equal(t, "two\n", logs("task=task&type=stdout&origin=end&offset=4").body)
	assert.Equal(t, "text/plain; charset=utf-8", logs("task=task&type=stdout").header.Get("Content-Type"))
	for query, want := range map[string]string{
		"task=../task&type=stdout":          `its tasks are ["task"]`,
		"task=task&type=other":              "stdout or stderr",
		"task=task&type=stdout&offset=-1":   "offset must be a whole number",
		"task=task&type=stdout&origin=here": "start or end",
	} {
		got := logs(query)
		assert.Equal(t, http.StatusBadRequest, got.status, query)
		assert.Contains(t, got.body, want)
	}
}

func TestEventStream(t *testing.T) {
	r := start(t, "")
	r.submit(job("before", "true"))
	index := r.wait("before").Index

	// until returns what a stream holds up to the job's removal.
	until := func(stream <-chan *nomad.Events) (seen []string) {
		for batch := range stream {
			require.NoError(t, batch.Err)
			for _, event := range batch.Events {
				var detail string
				switch event.Topic {
				case nomad.TopicJob:
					detail = event.Key + " " + *must(event.Job()).Status
				case nomad.TopicEvaluation:
					detail = must(event.Evaluation()).TriggeredBy
				case nomad.TopicAllocation:
					detail = must(event.Allocation()).ClientStatus
				}
				seen = append(seen, fmt.Sprint(event.Topic, " ", event.Type, " ", detail))
				if event.Type == "JobDeregistered" {
					return seen
				}
			}
		}
		return seen
	}
	subscribe := func(from uint64, topics map[nomad.Topic][]string) <-chan *nomad.Events {
		return must(r.nomad.EventStream().Stream(t.Context(), topics, from, nil))
	}
	live := subscribe(index+1, nil)
	r.submit(job("watched", "true"))
	r.wait("watched")
	r.stop("watched")

	seen := until(live)
	assert.Equal(t, []string{
		"Job JobRegistered watched pending", "Evaluation EvaluationUpdated job-register",
		"Job PlanResult watched running", "Allocation PlanResult pending",
	}, seen[:4])
	assert.Contains(t, seen, "Allocation AllocationUpdated complete")
	assert.Equal(t, []string{
		"Job JobRegistered watched pending", "Job PlanResult watched running", "Job AllocationUpdated watched dead", "Job JobDeregistered watched dead",
	}, until(subscribe(0, map[nomad.Topic][]string{nomad.TopicJob: {"watched"}})), "a stream can start in the past")

	_, err := r.nomad.EventStream().Stream(t.Context(), map[nomad.Topic][]string{nomad.TopicDeployment: {"*"}}, 0, nil)
	assertRefused(t, err, http.StatusBadRequest, "its topics are Job, Evaluation and Allocation")
}
