package leader

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAChildIsNamedAsInNomad(t *testing.T) {
	assert.Equal(t, "render/dispatch-1800000000-000000af", childID("render", "", 1_800_000_000, 0xaf))
	assert.Equal(t, "render/dispatch-night-1800000000-f0000001", childID("render", "night", 1_800_000_000, 0xf0000001))
}
