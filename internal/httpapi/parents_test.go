package httpapi

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
