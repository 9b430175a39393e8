package httpapi_test

import (
	"net/http"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNodes(t *testing.T) {
	r := start(t, "")
	r.occupy()
	id := r.allocationOf("occupant").NodeID
	stubs := read(r.nomad.Nodes().PrefixList(id[:8]))
	require.Len(t, stubs, 1)
	assert.Equal(t, []string{"ready", "default"}, []string{stubs[0].Status, stubs[0].NodePool})

	node := read(r.nomad.Nodes().Info(id, nil))
	assert.Equal(t, int64(100), node.NodeResources.Cpu.CpuShares)
	assert.NotEmpty(t, node.Attributes["kernel.name"])
	assert.Contains(t, node.Drivers, "raw_exec")
	assert.Equal(t, "occupant", read(r.nomad.Nodes().Allocations(id, nil))[0].JobID)
	assert.Empty(t, read(r.nomad.Nodes().List(&nomad.QueryOptions{Filter: `NodePool == "gpu"`})))
	_, _, err := r.nomad.Nodes().Info("none", nil)
	assertRefused(t, err, http.StatusNotFound, "not found")
}
