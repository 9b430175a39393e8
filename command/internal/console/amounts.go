package console

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/state/resource"
)

// Decimal gives at most two decimals, and one from 10 up. Only nothing at all is 0.
func Decimal(amount float64) string {
	switch {
	case 0 < amount && amount < 0.005:
		return "<0.01"
	case amount >= 1000:
		return terminal.Number(int64(math.Round(amount)))
	case amount >= 10:
		amount = math.Round(amount*10) / 10
	}
	return strconv.FormatFloat(math.Round(amount*100)/100, 'f', -1, 64)
}

// GB gives a number of them.
func GB(megabytes int64) string { return Decimal(float64(megabytes) / 1024) }

// Memory gives MB, or GB from one up.
func Memory(megabytes int64) string {
	if megabytes < 1024 {
		return terminal.Number(megabytes) + " MB"
	}
	return GB(megabytes) + " GB"
}

// Amounts lists what is not 0, as in "2 cores, 4 GB, 1 GPU, 1 matlab".
func Amounts(r api.Resources, named map[string]int64) string {
	var parts []string
	if cores := Decimal(r.Cores); cores == "1" {
		parts = append(parts, "1 core")
	} else if r.Cores > 0 {
		parts = append(parts, cores+" cores")
	}
	if r.MemoryMB > 0 {
		parts = append(parts, Memory(r.MemoryMB))
	}
	if r.GPUs > 0 {
		parts = append(parts, Named(resource.GPU, r.GPUs))
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		parts = append(parts, Named(name, named[name]))
	}
	return strings.Join(parts, ", ")
}

// Named gives so many of a device or of one of a queue's resources.
func Named(name string, count int64) string {
	if name == resource.GPU {
		return terminal.Count(count, "GPU")
	}
	return terminal.Number(count) + " " + name
}

// Grants lists devices by model, with the IDs that are known.
func Grants(grants []api.DeviceGrant) string {
	var parts []string
	for _, g := range grants {
		text := Named(g.Name, g.Count)
		if len(g.IDs) > 0 {
			text += ": " + strings.Join(g.IDs, ", ")
			if more := g.Count - int64(len(g.IDs)); more > 0 {
				text += fmt.Sprintf(" and %s more", terminal.Number(more))
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}
