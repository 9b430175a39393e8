package job

import (
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseConstraint(t *testing.T) {
	for rule, want := range map[string]*nomad.Constraint{
		"node.class=gpu":                nomad.NewConstraint("${node.class}", "=", "gpu"),
		"${meta.rack} == r 1":           nomad.NewConstraint("${meta.rack}", "=", "r 1"),
		"attr.cpu.numcores>=8":          nomad.NewConstraint("${attr.cpu.numcores}", ">=", "8"),
		"node.unique.name regexp ^a=b$": nomad.NewConstraint("${node.unique.name}", "regexp", "^a=b$"),
		"meta.ssd is_set":               nomad.NewConstraint("${meta.ssd}", "is_set", ""),
	} {
		got, err := parseConstraint(rule)
		require.NoError(t, err, rule)
		assert.Equal(t, want, got)
	}
	for _, rule := range []string{"", "gpu", "class=gpu", "=gpu"} {
		_, err := parseConstraint(rule)
		assert.Error(t, err, rule)
	}
}
