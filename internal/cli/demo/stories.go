package demo

import (
	"fmt"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
)

// Story is one thing that two departments compete for. It is played twice, each
// time on a queue of its own, so that neither act inherits the other's usage.
type Story struct {
	title string
	// premise takes A's name, then B's.
	premise string
	acts    [2]act
	// allocator is what both queues' blocks have besides CPU and memory.
	allocator string
	// job returns one that takes a slot, and fillsSlot knows its allocation.
	job       func(id, department, seconds string) *nomad.Job
	fillsSlot func(api.LiveAllocation) bool
	// background, if set, returns a job of B's that runs throughout an act.
	background func(id string) *nomad.Job
	// ahead and behind say why B's job stands where it does.
	ahead, behind string
	// next is a command to try afterwards, and what for.
	next [2]string
}

type act struct {
	title, label    string
	queue, settings string
}

// Weights shows a quick job overtake a flood.
var Weights = Story{
	title: "Two departments share one machine",
	premise: fmt.Sprintf("It has room for %d jobs at once. Department %%s floods it with %d jobs of %ss,\n", slots, floodJobs, floodSeconds) +
		"then department %s submits one quick job. How long does %[2]s wait?",
	acts: [2]act{
		{"1. Without weights: first come, first served", "without weights", "unweighted", ""},
		{"2. With weights: the same jobs, scored by age, run time and each department's usage", "with weights", "weighted", weights},
	},
	job: func(id, department, seconds string) *nomad.Job {
		return newJob(id, department, slotMHz, slotMB, "sleep", seconds)
	},
	fillsSlot: func(api.LiveAllocation) bool { return true },
	ahead:     "B has used nothing",
	behind:    "The scores are equal",
	next:      [2]string{"usher demo -gpus", "see why GPUs are charged for"},
}

const weights = `
  weight "age" {
    weight  = 10
    max_age = "1m"
  }
  weight "usage" { weight = 10 }
  weight "runtime" {
    weight   = 10
    shortest = "100ms"
    longest  = "1m"
  }`

const byUsage = `weight "usage" { weight = 10 }`

// GPUs shows why cards must be charged for. Its cards are only names, and its jobs only sleep.
var GPUs = Story{
	title: "Two departments share four GPUs",
	premise: fmt.Sprintf("Department %%s floods them with %d jobs of %ss, which take little CPU. Department\n", floodJobs, floodSeconds) +
		"%s runs one job on the CPU alone, then asks for a GPU. How long does %[2]s wait?\nThe cards are only names in a config, so this needs no GPU.",
	acts: [2]act{
		{"1. With GPUs free of charge: A holds every card, and looks idle", "GPUs free", "free", byUsage + "\nprice { gpu = 0 }"},
		{"2. As usher comes: the cards together cost as much as the rest of the machine", "GPUs charged", "charged", byUsage},
	},
	allocator: `device "nvidia/gpu/Pretend" { ids = ["GPU-a", "GPU-b", "GPU-c", "GPU-d"] }`,
	job: func(id, department, seconds string) *nomad.Job {
		return withGPUs(newJob(id, department, slotMHz/10, slotMB/10, "sleep", seconds), 1)
	},
	fillsSlot:  func(a api.LiveAllocation) bool { return a.GPUs > 0 },
	background: func(id string) *nomad.Job { return newJob(id, "B", 2*slotMHz, slotMB, "sleep", "600") },
	ahead:      "A's cards cost more than B's CPU",
	behind:     "Only CPU and memory count",
	next:       [2]string{"usher demo", "see what weights do for a quick job"},
}

const queueTemplate = `
queue %q {
  tenant_by = "meta.department"

  allocator "local" {
    cpu    = %d
    memory = %d
    %s
  }
  %s
}
`

func (s Story) queues() (hcl string) {
	for _, a := range s.acts {
		hcl += fmt.Sprintf(queueTemplate, a.queue, slots*slotMHz, slots*slotMB, s.allocator, a.settings)
	}
	return hcl
}
