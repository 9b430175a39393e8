package filter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type entry struct {
	ID         string
	Status     string
	Priority   *int
	Gang       bool
	FinishTime time.Time
	StartTime  time.Time
	SubmitTime int64
	TimeLimit  time.Duration
	Meta       map[string]string
	Tags       []string
	Placement  *struct{ Route string }
}

func TestFilters(t *testing.T) {
	noon := time.Date(2030, 1, 15, 12, 0, 0, 5, time.UTC)
	row := &entry{
		ID: `a > "b"`, Status: "dead", Priority: new(50), FinishTime: noon, SubmitTime: noon.UnixNano(), TimeLimit: time.Hour,
		Meta: map[string]string{"team": "ml", "a b": "c"}, Tags: []string{"x"},
	}
	columns := map[string]Column[*entry]{"Status": {
		Words: []string{"running", "dead", "failed"}, Of: func(e *entry) []string { return []string{e.Status, "failed"} },
	}}
	for expression, want := range map[string]any{
		`Status == "failed" and Status == dead`:                    true,
		`Status != "failed"`:                                       false,
		`Status matches "^fail" and Status not contains "run"`:     true,
		`"fail" in Status and run not in Status`:                   true,
		`not "failed" in Status`:                                   false,
		`"faild" in Status`:                                        "never that",
		`StartTime is empty and FinishTime is not empty`:           true,
		`FinishTime matches "^2030-01-15T12"`:                      true,
		`team in Meta and "none" not in Meta`:                      true,
		`Status == "faild"`:                                        `did you mean "failed"`,
		`Status matches "green"`:                                   "never that",
		`ID == "a > \"b\"" and ID contains "> "`:                   true,
		`Priority >= 50 and Priority < 50.5 and not Gang == true`:  true,
		`Priority > high`:                                          "a number",
		`FinishTime == "2030-01-15" and FinishTime > "2030-01-14"`: true,
		`FinishTime > "2030-01-15T13:00:00+01:00"`:                 false,
		`FinishTime >= "2030-01-15 12:00:00"`:                      true,
		`FinishTime < "01/02/2030"`:                                "a time such as",
		`StartTime < "2030-01-15"`:                                 false,
		`SubmitTime < "2030-01-16" and SubmitTime > 0`:             true,
		`TimeLimit > "59m" and TimeLimit == 3600000000000`:         true,
		`Placement.Route == "head"`:                                false,
		`Placement.Route != "head" and Placement is nil`:           true,
		`Meta.team == ml and Meta.none != "x"`:                     true,
		`Meta["a b"] == "c" and "/Meta/team" == "ml"`:              true,
		`"x" in Tags and (any Tags as tag { tag == "x" })`:         true,
		`Tags == "x"`:  "several values",
		`Stats == "x"`: `did you mean "Status"`,
	} {
		var passes bool
		f, err := New(expression, columns)
		if err == nil {
			passes, err = f.Passes(row, func(e *entry) any { return e })
		}
		if message, refused := want.(string); refused {
			require.ErrorContains(t, err, message, expression)
		} else {
			require.NoError(t, err, expression)
			require.Equal(t, want, passes, expression)
		}
	}
}
