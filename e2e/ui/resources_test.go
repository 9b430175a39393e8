//go:build e2e

package ui

import (
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
)

func TestCardsAndLicencesAreOnEveryPage(t *testing.T) {
	t.Parallel()
	// Names that are long, and that must stay text.
	model, licence := "nvidia/gpu/NVIDIA A100-SXM4-40GB <blink>", strings.Repeat("matlab", 10)
	first, second := "GPU-6a1f0c2e-9b3d-4457-90c4-d1e7a2b85f36", "GPU-90c4d1e7-a2b8-5f36-6a1f-0c2e9b3d4457"
	l := startLone(t, `queue "default" {
  tenant_by = "meta.team"
  allocator "local" {
    cpu    = 64000
    memory = 16384
    device "`+model+`" {
      ids    = ["`+first+`", "`+second+`", "GPU-c"]
      memory = 40960
    }
  }
  resource "`+licence+`" { count = 4 }
}`)
	ask := func(id string, gpus uint64) *nomad.Job {
		j := job(id, "lab", 2048, "exec sleep 600").SetMeta("usher_resources", licence+"=1")
		asked := j.TaskGroups[0].Tasks[0].Resources
		asked.CPU, asked.Cores = nil, new(2)
		asked.Devices = []*nomad.RequestedDevice{{Name: "gpu", Count: &gpus, Constraints: []*nomad.Constraint{nomad.NewConstraint("${device.attr.memory}", ">=", "16 GiB")}}}
		return j
	}
	holds := "2 cores, 2 GB, 2 GPUs, 1 " + licence
	l.submit(ask("train", 2))
	l.visit("running")
	l.see("tbody tr", holds)
	l.submit(ask("next", 3))
	l.see(".stat", "GPUs in use67%2 of 3 · 1 free · 3 reserved")
	l.inspect("gpus-running")

	l.visit("capacity")
	l.see("#reservations", "2 cores, 2 GB, 3 GPUs, 1 "+licence)
	l.see("#pools", "1 of 4 · 3 free · 1 reserved")
	l.see("[data-label=Devices]", model+", 40 GB each2 of 3 · 1 free · 3 reserved")
	l.inspect("gpus-capacity")

	l.click("[data-label=Running] a", "train")
	l.see(".facts", "2 cores, 2 GB, 2 GPUs (memory >= 16 GiB), 1 "+licence)
	l.see(".facts", "Holds"+holds)
	l.see("[data-label=Given]", "2 "+model+": "+first+", "+second)
	l.inspect("gpus-job")

	l.stop("train")
	l.visit("finished")
	l.see("tbody tr", holds)
	l.inspect("gpus-finished")
	l.stop("next")
}
