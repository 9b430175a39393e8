package base_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/base"
)

type settings struct {
	Every time.Duration `hcl:"every,optional"`
	Limit int           `hcl:"limit,optional"`
	Retry []struct {
		Delay *time.Duration `hcl:"delay"`
	} `hcl:"retry,block"`
}

func config(body string) base.Config {
	return base.Config{File: "server.hcl", Line: 10, Body: []byte(body)}
}

func TestDecodeReadsDurationsAndKeepsDefaults(t *testing.T) {
	got := settings{Every: time.Hour, Limit: 7}
	require.NoError(t, config("\r\nevery = \"90m\"\r\nretry { delay = \"1.5d2s\" }\r\n").Decode(&got))
	require.Equal(t, 90*time.Minute, got.Every)
	require.Equal(t, 7, got.Limit)
	require.Equal(t, 36*time.Hour+2*time.Second, *got.Retry[0].Delay)
}

func TestDecodeRefusesBadDurations(t *testing.T) {
	for _, value := range []string{`60`, `"60"`, `"-1s"`, `"1w"`, `"-1d"`, `"999999d"`, `null`, `hour`, `["1s"]`} {
		err := config("\nevery = " + value).Decode(&settings{})
		require.ErrorContains(t, err, "server.hcl:11,9", value)
		require.ErrorContains(t, err, "Invalid every", value)
	}
}

func TestDecodeReportsEveryFaultInOrder(t *testing.T) {
	err := config("\nlimt = 1\nevery = 5\nlimit = \"many\"").Decode(&settings{})
	require.Error(t, err)
	faults := strings.Split(err.Error(), "\n")
	require.Len(t, faults, 3)
	require.Regexp(t, `^server.hcl:11,.*"limt" is not expected`, faults[0])
	require.Regexp(t, `^server.hcl:12,`, faults[1])
	require.Regexp(t, `^server.hcl:13,`, faults[2])
}

func TestErrorfPointsAtTheAttributeOrElseTheBlock(t *testing.T) {
	c := config("\n\nlimit = 0")
	require.EqualError(t, c.Errorf("limit", "It must be over %d.", 0), "server.hcl:12,9-10: Invalid limit; It must be over 0.")
	require.ErrorContains(t, c.Errorf("every", "Set it."), "server.hcl:10,")
}

func TestBlockCarriesSettingsAsJSON(t *testing.T) {
	c := config("\nb = { gold = 1 }\na = \"x\"\nnested {}\nc = name")
	block := c.Block()
	require.Equal(t, c, block.Config())
	var got [][]any
	for _, setting := range block.Settings {
		got = append(got, []any{setting.Name, int(setting.Line), setting.Json})
	}
	require.Equal(t, [][]any{{"b", 11, `{"gold":1}`}, {"a", 12, `"x"`}, {"nested", 13, ""}, {"c", 14, ""}}, got)
}
