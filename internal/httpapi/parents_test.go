package httpapi

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/state"
)

func TestOnlyFiltersThatImplyAParentSkipChildren(t *testing.T) {
	for filter, want := range map[string]bool{
		`ParentID == "" and ParameterizedJob is not nil`:                   true,
		`ParameterizedJob is not nil and Priority == 5 and ParentID == ""`: true,
		`Periodic is not nil`:                             true,
		`ParameterizedJob is not nil`:                     false,
		`ParentID == ""`:                                  false,
		`ParentID == "a" and ParameterizedJob is not nil`: false,
		`ParentID != "" and ParameterizedJob is not nil`:  false,
		`Periodic is not nil or Priority == 5`:            false,
		`not (Periodic is not nil)`:                       false,
		`Periodic is`:                                     false,
	} {
		assert.Equal(t, want, wantsOnlyParents(filter), filter)
	}
}

func TestOnlyFiltersThatRuleAnOutcomeOutSkipItsJobs(t *testing.T) {
	for filter, want := range map[string]state.Outcomes{
		``:                                      state.AnyOutcome,
		`Status == "faild"`:                     state.AnyOutcome,
		`Status == "dead"`:                      state.AnyOutcome,
		`Status != "failed"`:                    state.AnyOutcome,
		`Meta.Status == "x"`:                    state.AnyOutcome,
		`Status == "running"`:                   state.NoOutcome,
		`Status == "failed"`:                    state.NotSucceeded,
		`Status == "running" or Owner == "ada"`: state.AnyOutcome,
		`not (Status == "dead" and Owner == "ada")`:                              state.AnyOutcome,
		`not (Status == "dead" or Owner == "ada")`:                               state.NoOutcome,
		`(SubmitTime >= "2030-01-15") and (Status == pending or Status == held)`: state.NoOutcome,
		`Batch == "b" and Status == "dead" and Status != "succeeded"`:            state.NotSucceeded,
	} {
		assert.Equal(t, want, outcomesWanted(filter), filter)
	}
}
