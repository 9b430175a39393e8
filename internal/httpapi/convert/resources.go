package convert

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Resources is a vector on a node whose cores have that speed, which is 0 if it is not known.
func Resources(v resource.Vector, coreMHz int64) api.Resources {
	return Add(api.Resources{}, v, coreMHz)
}

// Add is for sums over nodes, whose cores may differ.
func Add(sum api.Resources, v resource.Vector, coreMHz int64) api.Resources {
	cores := sum.Cores + float64(v.CPU)/float64(cmp.Or(coreMHz, resource.UsualCoreMHz))
	return api.Resources{
		CPU: sum.CPU + v.CPU, MemoryMB: sum.MemoryMB + v.Memory, GPUs: sum.GPUs + v.Amount(resource.GPU),
		Cores: math.Round(cores*1e6) / 1e6, // So that 0.1 and 0.2 make 0.3.
	}
}

// Amounts returns a vector's named amounts but for some, or nil if there are none.
func Amounts(v resource.Vector, except ...string) (amounts map[string]int64) {
	for name, amount := range v.Named() {
		if slices.Contains(except, name) {
			continue
		} else if amounts == nil {
			amounts = map[string]int64{}
		}
		amounts[name] = amount
	}
	return amounts
}

// Pooled is Amounts for a row's.
func Pooled(amounts []*state.Amount) map[string]int64 { return Amounts(state.VectorOf(amounts)) }

// Devices lists a node's devices by model.
func Devices(n scheduler.NodeUse, reserved resource.Vector) (devices []api.Device) {
	for _, d := range n.Devices {
		devices = append(devices, api.Device{
			Name: d.Name, MemoryMB: d.Memory() >> 20, IDs: d.IDs,
			Total: n.Total.Amount(d.Name), Available: n.Available.Amount(d.Name), Used: n.Used.Amount(d.Name), Reserved: reserved.Amount(d.Name),
		})
	}
	return devices
}

// Grants lists an allocation's devices by model.
func Grants(row *state.Allocation) []api.DeviceGrant { return addGrants(nil, row, math.MaxInt) }

func addGrants(sum []api.DeviceGrant, row *state.Allocation, maxIDs int) []api.DeviceGrant {
	for _, grant := range row.Devices {
		at := slices.IndexFunc(sum, func(g api.DeviceGrant) bool { return g.Name == grant.Name })
		if at < 0 {
			at, sum = len(sum), append(sum, api.DeviceGrant{Name: grant.Name})
		}
		sum[at].Count += grant.Count
		sum[at].IDs = append(sum[at].IDs, grant.Ids[:min(len(grant.Ids), maxIDs-len(sum[at].IDs))]...)
	}
	return sum
}

const maxHeldIDs = 16

func holding(view *state.View, job *state.Job) *api.Holding {
	if job.Live == 0 {
		return nil
	}
	var held api.Holding
	var pooled resource.Vector
	for row := range view.LiveAllocationsOf(job) {
		held.Allocations++
		held.Resources, held.Devices = Add(held.Resources, row.Size(), row.CoreMhz), addGrants(held.Devices, row, maxHeldIDs)
		pooled = pooled.Plus(state.VectorOf(row.Pooled))
	}
	held.Pooled = Amounts(pooled)
	return &held
}

func requests(spec *state.Spec) (requests []api.Request) {
	for _, g := range spec.Groups {
		request := api.Request{Group: g.Name, Count: int(g.Count), CPU: g.CpuMhz, Cores: g.Cores, MemoryMB: g.MemoryMb, Pooled: Pooled(g.Pooled)}
		for _, d := range g.Devices {
			asked := api.DeviceRequest{Name: d.Name, Count: d.Count}
			for _, c := range d.Constraints {
				asked.Constraints = append(asked.Constraints, constraintInWords(c))
			}
			request.Devices = append(request.Devices, asked)
		}
		requests = append(requests, request)
	}
	return requests
}

var (
	deviceTarget = regexp.MustCompile(`^\$\{device\.(?:attr\.)?(.*)\}$`)
	// wholeWord is the pattern that -gpu-model makes of plain text.
	wholeWord = regexp.MustCompile(`^\(\?i\)\\b([\w -]+)\\b$`)
)

func constraintInWords(c *state.Constraint) string {
	left := deviceTarget.ReplaceAllString(c.Left, "$1")
	if word := wholeWord.FindStringSubmatch(c.Right); word != nil && c.Operator == "regexp" {
		return left + " " + word[1]
	}
	return strings.TrimSpace(left + " " + c.Operator + " " + c.Right)
}
