package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/state"
)

const sample = "testdata/server.hcl"

// inFolder makes a folder of the files, and works in it.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func parseQueue(t *testing.T, body string) *state.QueueConfig {
	queues, err := ParseQueues("q.hcl", []byte("queue \"q\" {\n"+body+"\n}"))
	require.NoError(t, err)
	return queues[0]
}

func TestLoad(t *testing.T) {
	c, err := Load(sample)
	require.NoError(t, err)
	require.Equal(t, "debug", c.LogLevel)
	require.Equal(t, Ports{HTTP: 5000, Raft: 4748}, c.Ports)
	require.Equal(t, Advertise{Raft: "one.example.com:4748"}, c.Advertise)
	require.Equal(t, 3, c.Server.BootstrapExpect)
	require.Equal(t, 48*time.Hour, c.Server.JobGCThreshold)
	require.Equal(t, map[string]Plugin{"budget": {Args: []string{"-v"}, Env: map[string]string{"REGION": "eu"}}}, c.Plugins)
	require.Equal(t, sample+":26", c.Sources["default"])

	const hour = 3_600_000
	want := []*state.QueueConfig{{
		Name: "default", TenantMetaKey: "team", SharedTenant: "shared", FoldUnlisted: true,
		HalfLifeMs: 168 * hour, LookaheadMs: hour / 6, Backfill: state.QueueConfig_PRIORITY, BackfillDepth: 100, OverdueAfterMs: 24 * hour,
		DefaultTimeLimitMs: 1.5 * hour, MaxTimeLimitMs: 72 * hour, MaxPriority: 55, StartTimeoutMs: hour / 12, ClaimRetentionMs: hour,
		Allocator: &state.Plugin{Name: "local"},
		Weights: []*state.Weight{
			{Name: "usage", Weight: 10, Plugin: &state.Plugin{Name: "usage"}},
			{Name: "class", Weight: -2.5, Plugin: &state.Plugin{Name: "meta"}},
		},
		Tenants:        []*state.TenantPolicy{{Name: "ads", Shares: 5, MaxQueued: 1000}, {Name: "research ${x}", Shares: 2}},
		TenantDefaults: &state.TenantPolicy{Shares: 2, MaxQueued: 1000},
	}, {
		Name: "bare", SharedTenant: "shared", HalfLifeMs: 24 * hour, LookaheadMs: hour / 6, StartTimeoutMs: hour / 12, ClaimRetentionMs: hour,
		OverdueAfterMs: 24 * hour, Allocator: &state.Plugin{Name: "local"},
	}}
	require.Empty(t, cmp.Diff(want, c.Queues, protocmp.Transform(), protocmp.IgnoreFields(&state.Plugin{}, "body", "file", "line")))
}

func TestLaterFilesOverrideEarlier(t *testing.T) {
	inFolder(t, map[string]string{
		"d/1.hcl":   "name = \"a\"\nports { http = 1 }\nserver { bootstrap_expect = 3 }",
		"d/2.hcl":   "name = \"b\"\nports { raft = 2 }\nserver { retry_join = [\"x\"] }",
		"d/.#2.hcl": "(", "d/notes.txt": "(", "empty/notes.txt": "",
		"join.hcl": `server { retry_join = ["x"] }`,
		"q1.hcl":   `queue "q" {}`, "q2.hcl": `queue "q" {}`,
	})
	c, err := Load("d")
	require.NoError(t, err)
	require.Equal(t, []any{"b", Ports{1, 2}, 3}, []any{c.Name, c.Ports, c.Server.BootstrapExpect})

	c, err = Load("join.hcl")
	require.NoError(t, err)
	require.Zero(t, c.Server.BootstrapExpect, "a server that joins founds no cluster")

	_, err = Load("q1.hcl", "q2.hcl", "empty", "none.hcl")
	require.EqualError(t, err, `cannot read the config: empty holds no .hcl file; check the path, and who may read it
cannot read the config: open none.hcl: no such file or directory; check the path, and who may read it
q2.hcl:1: queue "q" is declared at q1.hcl:1 already`)
}

func TestEveryFaultIsReportedAtItsLine(t *testing.T) {
	lines := [][2]string{
		{`datadir = "/x"`, `unknown setting "datadir"; did you mean "data_dir"?`},
		{`tls { verify_server_hostname = false }`, `would then pass as a server's`},
		{`bind_addr = "localhost:1"`, `ports go in the ports block`},
		{`log_level = warn`, `put text in quotes`},
		{`limits { max_tenants = 0 }`, `must be a whole number from 1 to`},
		{`ports { http = 1.5 }`, `a whole number from 0 to 65535`},
		{`server { bootstrap_expect = 2 }`, `must be 1, 3 or 5`},
		{`allowed_hosts = ["http://x"]`, `no scheme or path`},
		{`plugin "p" { sha256 = "ab" }`, `64 hex digits`},
		{`telemetry = {}`, `telemetry is a block`},
		{`queue {}`, `queue "NAME" { ... }`},
		{`queue "a/b" {`, `a name is up to 64`},
		{`half_life = "0s"`, `half_life: must be at least 1ms, not "0s"`},
		{`lookahead = 10`, `"10" is not a duration`},
		{`backfill = "shortets"`, `did you mean "shortest"?`},
		{`tenant_by = "team"`, `"group" or "meta.KEY"`},
		{`max_priority = 101`, `from 0 to 100`},
		{`max_time_limit = "1h"`, ``},
		{`default_time_limit = "2h"`, `at most max_time_limit`},
		{`claim_retention = "6m"`, `at least twice start_timeout`},
		{`allocator "local" {}`, ``},
		{`allocator "yarn" {}`, `a queue has one allocator`},
		{`weigth "age" {}`, `did you mean "weight"?`},
		{`weight "age" {}`, `add a line such as weight = 10`},
		{`weight "age" {}`, `repeats the one on line 24`},
		{`weight "a" { weight = -600000 }`, ``},
		{`weight "b" { weight = 400001 }`, `add up to more than 1000000`},
		{`weight "c" { weight = 1/0 }`, `a number from -1000000 to 1000000`},
		{`tenant "t" { shares = 0 }`, `a number from 0.001`},
		{`tenant "*" {}`, `tenant_defaults`},
		{`}`, ``},
	}
	var text string
	for _, line := range lines {
		text += line[0] + "\n"
	}
	inFolder(t, map[string]string{"c.hcl": text})
	_, err := Load("c.hcl")
	require.Error(t, err)
	faults := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		if line[1] != "" {
			require.Contains(t, faults[0], fmt.Sprintf("c.hcl:%d: ", i+1))
			require.Contains(t, faults[0], line[1])
			faults = faults[1:]
		}
	}
	require.Empty(t, faults)
}

func TestParseQueues(t *testing.T) {
	queues, err := ParseQueues("f", []byte("ports { http = -1 }\nacl {}\nqueue \"q\" {}"))
	require.NoError(t, err, "a server's own settings are not its concern")
	require.Nil(t, queues[0].Allocator)

	var many string
	for i := range MaxWeights + 1 {
		many += fmt.Sprintf("weight \"w%d\" { weight = 1 }\n", i)
	}
	for text, want := range map[string]string{
		``:                             "there is no queue block",
		`qeue "q" {}`:                  `did you mean "queue"?`,
		`{"queue": {}}`:                "looks like JSON",
		`name = [for a in [1] : a][0]`: `cannot use "for"`,
		"queue \"q\" {\n" + many + "}": "f:18: a queue has at most 16 weights",
	} {
		_, err := ParseQueues("f", []byte(text))
		require.ErrorContains(t, err, want)
	}
}

func TestPluginSeesItsOwnSettingsAtTheirLines(t *testing.T) {
	queues, err := LoadQueues(sample)
	require.NoError(t, err)
	of := func(p *state.Plugin) base.Config {
		return base.Config{File: p.File, Line: int(p.Line), Body: []byte(p.Body)}
	}
	var settings struct {
		Note    string             `hcl:"note"`
		Factors map[string]float64 `hcl:"factors"`
	}
	class := of(queues[0].Weights[1].Plugin)
	require.NoError(t, class.Decode(&settings))
	require.Equal(t, "two\n\n  lines\n", settings.Note)
	require.ErrorContains(t, class.Errorf("factors", "bad"), sample+":50")
	require.NoError(t, of(queues[0].Weights[0].Plugin).Decode(&struct{}{}))
}

func TestDigestFollowsMeaningAlone(t *testing.T) {
	digest := func(body string) string { return Digest(parseQueue(t, body)) }
	const plain = "weight \"w\" {\nweight = 1\na = 1\nb = \"x y\"\n}"
	require.Equal(t, digest(plain), digest("\n# Why.\nhalf_life = \"1d\"\nweight w {\n  b=\"x y\" // So.\n\n  a = 1.0\n  weight = 1\n}"))
	for before, after := range map[string]string{"a = 1": "a = 2", "x y": "xy", "weight = 1": "weight = 2", "a = 1\n": "c { a = 1 }\n", `"w"`: `"v"`} {
		require.NotEqual(t, digest(plain), digest(strings.Replace(plain, before, after, 1)), after)
	}
}

func TestRenderDefaultQueue(t *testing.T) {
	require.Equal(t, `queue "default" {
  tenant_by       = "namespace"
  half_life       = "7d"
  lookahead       = "10m"
  backfill        = "priority"
  overdue_after   = "24h"
  start_timeout   = "5m"
  claim_retention = "1h"

  allocator "local" {}

  weight "age" {
    weight  = 20
    max_age = "3d"
  }

  weight "usage" {
    weight = 60
  }

  weight "runtime" {
    weight = 30
  }
}
`, Render(DefaultQueue()))
}

func TestWarnings(t *testing.T) {
	const usage, starving, limit = "weight \"usage\" { weight = 10 }\n", "overdue_after = \"0s\"\n", "default_time_limit = \"1h\"\n"
	for body, want := range map[string]string{
		usage + limit + "max_priority = 60":                     "",
		usage + limit + "tenant_defaults { max_priority = 60 }": "",
		"backfill = \"off\"\nmax_priority = 1":                  "",
		usage + starving + limit + "max_priority = 1":           "can starve a job",
		starving + limit:                    "can starve a job",
		"":                                  "",
		"learn_run_times = false":           "set default_time_limit",
		usage + limit + "max_priority = 61": "outweighs the usage weight of 10",
	} {
		warnings := Warnings(parseQueue(t, body))
		require.Len(t, warnings, min(len(want), 1), body)
		require.Contains(t, strings.Join(warnings, ""), want)
	}
}

// FuzzRender checks that whatever parses is written back with its meaning.
func FuzzRender(f *testing.F) {
	text, err := os.ReadFile(sample)
	require.NoError(f, err)
	f.Add(text)
	f.Add([]byte(defaultQueue))
	f.Add([]byte("queue q {\n" + tree + "}"))
	f.Add([]byte("queue q {\nweight a { /* why */ weight = 1e-7 }\nallocator b { # why\n}\ntenant_defaults {}\n}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		queues, _ := ParseQueues("f", text)
		for _, queue := range queues {
			again, err := ParseQueues("rendered", []byte(Render(queue)))
			require.NoError(t, err, Render(queue))
			require.Equal(t, Digest(queue), Digest(again[0]), Render(queue))
		}
	})
}
