package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

const tree = `time_zone = "Europe/Paris"
resource "matlab" { count = 4 }
preemption {
  min_runtime  = "5m"
  grace        = "0s"
  priority_gap = 20
}
tenant_defaults {
  max_running = 9
  quota { cores = 0.5 }
  budget { core_hours = 0.25 }
}
tenant "ml" {
  shares = 3
  quota {
    gpu    = 16
    memory = "1.5T"
    matlab = 0
  }
  guarantee { gpu = 8 }
  budget {
    period    = "quarter"
    gpu_hours = 5000.5
  }
  tenant "vision" {
    guarantee { gpu = 6 }
    tenant "faces" {}
  }
  tenant "speech" {
    quota {}
    budget {}
  }
}
`

func TestATreeIsReadAndWrittenBack(t *testing.T) {
	q := parseQueue(t, tree)
	assert.Equal(t, []string{"ml", "vision", "faces"}, q.Path("faces"))
	assert.EqualValues(t, 1536*1024, find(q.Policy("ml").Quota, "memory").GetCount())
	assert.Equal(t, 5000.5, state.BudgetHours("gpu", q.Policy("ml").Budget.Amounts[0].Count))
	assert.EqualValues(t, 500, find(q.Policy("faces").Quota, "cores").GetCount(), "a leaf takes the defaults")
	assert.Zero(t, q.Policy("vision").MaxRunning, "a department does not")
	assert.Nil(t, q.Policy("speech").Quota, "an empty block undoes them")
	assert.Nil(t, q.Policy("speech").Budget)
	assert.EqualValues(t, 20, q.Preemption.GetPriorityGap())

	again, err := ParseQueues("rendered", []byte(Render(q)))
	require.NoError(t, err)
	assert.True(t, q.EqualVT(again[0]), Render(q))
}

func nested(depth int) (body string) {
	for i := range depth {
		body += fmt.Sprintf("tenant \"t%d\" {\n", i)
	}
	return body + strings.Repeat("}\n", depth)
}

func TestABadTreeIsRefusedAtItsLine(t *testing.T) {
	assert.Len(t, parseQueue(t, nested(state.MaxDepth)).Path("t9"), 10)
	_, err := ParseQueues("q.hcl", []byte("queue \"q\" {\n"+nested(state.MaxDepth+1)+"}"))
	assert.ErrorContains(t, err, "q.hcl:12: tenants nest at most 10 deep")

	for _, c := range []struct {
		old, new string
		line     int
		says     string
	}{
		{`"faces"`, `"ml"`, 28, `tenant "ml" is already declared on line 14`},
		{`"speech"`, `"faces"`, 30, `tenant "faces" is already declared on line 28`},
		{`gpu    = 16`, `gpus = 16`, 17, `"gpus"; did you mean "gpu"?`},
		{`matlab = 0`, `ansys = 1`, 19, `"ansys"`},
		{`gpu = 6`, `gpu = 9`, 27, `tenant "vision" is guaranteed 9 gpu, which is above the guarantee of tenant "ml"`},
		{`"faces" {}`, "\"faces\" {\nguarantee { gpu = 7 }\n}", 29, `above the guarantee of tenant "vision"`},
		{`gpu = 8`, `gpu = 17`, 21, `above the quota of tenant "ml"`},
		{`quota {}`, `guarantee { gpu = 3 }`, 21, `its children are guaranteed 9 gpu together`},
		{`"1.5T"`, `"lots"`, 18, `no amount of memory`},
		{`"quarter"`, `"monthly"`, 23, `did you mean "month"?`},
		{`budget {}`, `budget { period = "day" }`, 32, `add core_hours or gpu_hours`},
		{`Europe/Paris`, `Europe/Pariss`, 2, `Europe/Pariss`},
	} {
		_, err := ParseQueues("q.hcl", []byte("queue \"q\" {\n"+strings.Replace(tree, c.old, c.new, 1)+"}"))
		assert.ErrorContains(t, err, fmt.Sprintf("q.hcl:%d: ", c.line), c.new)
		assert.ErrorContains(t, err, c.says)
	}
}

// These skip midnight or a whole day, repeat midnight, shift by half an hour, or lie at the ends of the day.
var oddZones = []string{
	"UTC", "America/Sao_Paulo", "America/Havana", "America/Santiago", "America/Asuncion", "America/St_Johns", "Pacific/Apia", "Pacific/Kiritimati",
	"Pacific/Pago_Pago", "Pacific/Chatham", "Australia/Lord_Howe", "Asia/Kathmandu", "Asia/Beirut", "Africa/Casablanca", "Antarctica/Troll", "Europe/Dublin",
}

func TestTheCalendarAgreesWithGo(t *testing.T) {
	first, last := state.DayOfDate(time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC)), state.DayOfDate(time.Date(lastZoneYear-1, 12, 30, 0, 0, 0, 0, time.UTC))
	for _, name := range oddZones {
		location, err := time.LoadLocation(name)
		require.NoError(t, err)
		zone := parseQueue(t, fmt.Sprintf("time_zone = %q", name)).TimeZone
		date := func(wall int64) state.Day { return state.DayOfDate(time.UnixMilli(wall).In(location)) }
		for day := first; day <= last; day++ {
			start := zone.StartOf(day)
			if date(start) < day || date(start-1) >= day || date(start-state.HourMs) >= day {
				t.Fatalf("in %s, %v does not begin at %v", name, day, time.UnixMilli(start).In(location))
			}
			for _, wall := range []int64{start - 1, start, start + state.HourMs/2, start + 23*state.HourMs} {
				if zone.DayOf(wall) != date(wall) {
					t.Fatalf("%v is not on %v", time.UnixMilli(wall).In(location), zone.DayOf(wall))
				}
			}
		}
	}
}
