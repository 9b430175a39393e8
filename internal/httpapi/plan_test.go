package httpapi_test

import (
	"net/http"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
)

func TestPlan(t *testing.T) {
	r := start(t, "")
	plan := func(j *nomad.Job) *nomad.JobPlanResponse { return read(r.jobs.Plan(j, true, nil)) }
	updates := func(p *nomad.JobPlanResponse) nomad.DesiredUpdates { return *p.Annotations.DesiredTGUpdates["group"] }

	fresh := plan(job("occupant", forever))
	assert.Equal(t, "Added", fresh.Diff.Type)
	assert.Equal(t, nomad.DesiredUpdates{Place: 1}, updates(fresh))
	assert.Empty(t, fresh.FailedTGAllocs)
	assert.Empty(t, read(r.jobs.List(nil)), "a plan changes nothing")

	r.occupy()
	same := plan(job("occupant", forever))
	assert.Equal(t, "None", same.Diff.Type)
	assert.Equal(t, nomad.DesiredUpdates{Ignore: 1}, updates(same))
	assert.Equal(t, *read(r.jobs.Info("occupant", nil)).JobModifyIndex, same.JobModifyIndex)

	changed := plan(job("occupant", "true"))
	assert.Equal(t, nomad.DesiredUpdates{DestructiveUpdate: 1}, updates(changed))
	assert.Empty(t, changed.FailedTGAllocs, "it takes the room of the allocation that it replaces")
	assert.Equal(t, []*nomad.FieldDiff{{Type: "Edited", Name: "[1]", Old: forever, New: "true"}},
		changed.Diff.TaskGroups[0].Tasks[0].Objects[0].Objects[0].Fields)

	scaled := job("occupant", forever)
	scaled.TaskGroups[0].Count = new(3)
	assert.Equal(t, nomad.DesiredUpdates{Place: 2, Ignore: 1}, updates(plan(scaled)))
	assert.Equal(t, 1, plan(scaled).FailedTGAllocs["group"].CoalescedFailures)
	scaled.TaskGroups[0].Count = new(0)
	assert.Equal(t, nomad.DesiredUpdates{Stop: 1}, updates(plan(scaled)))

	assert.Contains(t, plan(job("next", "true", "usher_after", "occupant")).FailedTGAllocs["group"].QuotaExhausted[0], "awaiting dependencies")
	_, _, err := r.jobs.Plan(job("next", "true", "usher_after", "unknown"), true, nil)
	assertRefused(t, err, http.StatusBadRequest, "submit that first")
	assert.Equal(t, "run", r.allocationOf("occupant").DesiredStatus)
}
