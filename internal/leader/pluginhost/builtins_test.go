package pluginhost

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
)

var noon = weights.Instant{Queue: time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC), Wall: time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)}

func block(body string) base.Config {
	return base.Config{File: "server.hcl", Line: 20, Body: []byte(body)}
}

func newHost(t testing.TB, options Options) *Host {
	if options.StartTimeout == 0 {
		options.StartTimeout = time.Minute
	}
	h := New(options)
	t.Cleanup(h.Close)
	return h
}

func scoreOne(t testing.TB, w *Weight, job weights.Job) weights.Answer {
	answers, _ := w.ScoreJobs(t.Context(), noon, []weights.Job{job})
	require.Len(t, answers, 1)
	return answers[0]
}

func TestWorkedExampleThroughRealPlugins(t *testing.T) {
	t.Parallel()
	h := newHost(t, Options{})
	age := h.StartWeight(WeightSpec{Name: "age"})
	usage := h.StartWeight(WeightSpec{Name: "usage"})

	tenants, err := usage.ScoreTenants(t.Context(), noon, []weights.Tenant{{Name: "busy"}, {Name: "idle"}})
	require.NoError(t, err)
	waiting := scoreOne(t, age, weights.Job{}).Curve
	adjusted := func(tenant int, share float64, waited time.Duration) float64 {
		return 10 + 10*tenants[tenant].Curve.At(share) + 10*waiting.At(waited.Seconds())
	}
	require.Equal(t, 10.0, adjusted(0, 1, 0))
	require.Equal(t, 20.0, adjusted(1, 0, 0))
	require.Equal(t, 20.0, adjusted(0, 1, 24*time.Hour))
	require.Equal(t, 20.0, adjusted(0, 1, 48*time.Hour))
	require.Equal(t, weights.ScopeJob, age.Scope())
	require.Equal(t, weights.ScopeTenant, usage.Scope())
}

func TestBuiltinFactors(t *testing.T) {
	t.Parallel()
	const classes = "key = \"class\"\nfactors = { gold = 1, silver = 0.5 }\ndefault = 0.1"
	due := func(text string) map[string]string { return map[string]string{"deadline": text} }
	type probe struct {
		job   weights.Job
		after time.Duration
		want  float64
	}
	for _, test := range []struct {
		plugin, config string
		probes         []probe
	}{
		{"age", `max_age = "1h"`, []probe{
			{weights.Job{Waited: 15 * time.Minute}, 0, 0.25},
			{weights.Job{Waited: 15 * time.Minute}, 15 * time.Minute, 0.5},
			{weights.Job{Waited: 2 * time.Hour}, 0, 1},
		}},
		{"size", "", []probe{{weights.Job{Size: 16000}, 0, 0.75}, {weights.Job{Size: 99000}, 0, 0}}},
		{"size", "max_size = 1000", []probe{{weights.Job{Size: 500}, time.Hour, 0.5}}},
		{"time_limit", `max_limit = "4h"`, []probe{
			{weights.Job{TimeLimit: time.Hour}, 0, 0.75},
			{weights.Job{TimeLimit: 5 * time.Hour}, 0, 0},
			{weights.Job{}, 0, 0},
		}},
		{"meta", classes, []probe{
			{weights.Job{Meta: map[string]string{"class": "silver"}}, 0, 0.5},
			{weights.Job{Meta: map[string]string{"class": " Gold"}}, 0, 1},
			{weights.Job{Meta: map[string]string{"class": "tin"}}, 0, 0.1},
			{weights.Job{}, 0, 0.1},
		}},
		{"deadline", "ramp = \"4h\"\ntime_zone = \"Europe/Paris\"", []probe{
			{weights.Job{Meta: due("2030-01-31T15:00:00Z")}, 0, 0.25},
			{weights.Job{Meta: due("2030-01-31T15:00:00Z")}, 2 * time.Hour, 0.75},
			{weights.Job{Meta: due("2030-01-31T15:00:00Z"), TimeLimit: time.Hour}, 0, 0.5},
			{weights.Job{Meta: due("2030-01-31 16:00")}, 0, 0.25},
			{weights.Job{Meta: due("0001-01-01")}, 0, 1},
			{weights.Job{Meta: due("9999-12-31")}, 0, 0},
			{weights.Job{}, 0, 0},
		}},
	} {
		t.Run(test.plugin, func(t *testing.T) {
			w := newHost(t, Options{}).StartWeight(WeightSpec{Name: test.plugin, Config: block(test.config)})
			for _, p := range test.probes {
				answer := scoreOne(t, w, p.job)
				require.NoError(t, answer.Err)
				require.InDelta(t, p.want, answer.Curve.At(p.after.Seconds()), 1e-12, "%+v", p)
			}
		})
	}
}

func TestRuntimeFallsWithTheLogarithm(t *testing.T) {
	t.Parallel()
	w := newHost(t, Options{}).StartWeight(WeightSpec{Name: "runtime", Config: block("shortest = \"1s\"\nlongest = \"10000s\"")})
	answers, err := w.ScoreTenants(t.Context(), noon, []weights.Tenant{{Name: "any"}})
	require.NoError(t, err)
	require.Equal(t, weights.ScopeRunTime, w.Scope())
	for seconds, want := range map[float64]float64{0.1: 1, 1: 1, 2: 0.9247, 10: 0.75, 100: 0.5, 10_000: 0, 1e9: 0} {
		require.InDelta(t, want, answers[0].Curve.At(seconds), 0.001, seconds)
	}
}

func TestCheckPointsAtTheUsersLine(t *testing.T) {
	t.Parallel()
	h := newHost(t, Options{})
	for _, test := range []struct{ plugin, config, want string }{
		{"age", "\nmax_age = \"0s\"", `^server.hcl:21,.*Invalid max_age`},
		{"age", "\nmax_aeg = \"1h\"", `^server.hcl:21,.*Did you mean "max_age"`},
		{"usage", "\n\nhalf_life = \"1h\"", `^server.hcl:22,.*Unsupported argument`},
		{"runtime", "\nlongest = \"5s\"", `^server.hcl:21,.*Invalid longest`},
		{"size", "\nmax_size = -1", `^server.hcl:21,.*Invalid max_size`},
		{"time_limit", "\nmax_limit = \"0s\"", `^server.hcl:21,.*Invalid max_limit`},
		{"deadline", "\ntime_zone = \"Mars\"", `^server.hcl:21,.*Invalid time_zone`},
		{"meta", "key = \"k\"\nfactors = { a = 2 }\ndefault = -1", `^server.hcl:21,.*"a" has 2.*\nserver.hcl:22,`},
		{"aeg", "", `^server.hcl:20: weight plugin "aeg" is not installed: set plugin_dir .* one of age, .*usage$`},
		{"../../bin/sh", "", `^server.hcl:20: .* cannot name a plugin`},
	} {
		_, err := h.CheckWeight(t.Context(), test.plugin, block(test.config))
		require.Error(t, err, test.config)
		require.Regexp(t, test.want, err.Error())
	}
	scope, err := h.CheckWeight(t.Context(), "usage", block(""))
	require.NoError(t, err)
	require.Equal(t, weights.ScopeTenant, scope)
	require.Empty(t, h.Status())
}

func TestOnePluginServesUnderSeveralNames(t *testing.T) {
	t.Parallel()
	h := newHost(t, Options{})
	for name, want := range map[string]float64{"1h": 0.5, "2h": 0.25} {
		w := h.StartWeight(WeightSpec{Name: name, Plugin: "age", Config: block(`max_age = "` + name + `"`)})
		require.Equal(t, want, scoreOne(t, w, weights.Job{Waited: 30 * time.Minute}).Curve.At(0))
	}
	status := h.Status()
	require.Len(t, status, 2)
	require.NotEqual(t, status[0].PID, status[1].PID)
}

func TestSocketDirectoryIsGoneOnceConnected(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "usher")
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	t.Setenv("TMPDIR", dir)
	w := newHost(t, Options{}).StartWeight(WeightSpec{Name: "size"})
	require.NoError(t, w.Ready(t.Context()))
	left, err := filepath.Glob(dir + "/*")
	require.NoError(t, err)
	require.Empty(t, left)
	require.NoError(t, scoreOne(t, w, weights.Job{}).Err)
}
