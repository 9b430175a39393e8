package compat

import (
	"archive/zip"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// A fixture is a zip file of these.
const (
	configFile = "usher.hcl"
	dataDir    = "data"
	backupFile = "backup.snap"
	factsFile  = "facts.json"
)

const fixtureDir = "testdata/fixtures"

func fixtures(t *testing.T) []string {
	files, err := filepath.Glob(fixtureDir + "/*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, files, "run `make fixture`")
	return files
}

func unpack(t *testing.T, fixture string) string {
	archive, err := zip.OpenReader(fixture)
	require.NoError(t, err)
	defer archive.Close()
	dir := testbinary.TempDir(t)
	require.NoError(t, os.CopyFS(dir, archive))
	return dir
}

func TestFixturesOpenWhole(t *testing.T) {
	for _, fixture := range fixtures(t) {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			t.Parallel()
			opensWhole(t, fixture)
		})
	}
}

func opensWhole(t *testing.T, fixture string) {
	dir := unpack(t, fixture)
	var recorded facts
	decoder := json.NewDecoder(strings.NewReader(read(t, dir, factsFile)))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&recorded))

	recorded.checkRows(t, "the backup", readSnapshot(t, read(t, dir, backupFile)))
	recorded.checkRows(t, "the data directory", replay(t, filepath.Join(dir, dataDir)))
	serves(t, unpack(t, fixture), recorded)
}

func readSnapshot(t *testing.T, content string) *state.View {
	store, err := cluster.ReadSnapshot(strings.NewReader(content))
	require.NoError(t, err)
	return store.View()
}

// replay returns the state as raft leaves it, before a leader has done anything about it.
func replay(t *testing.T, dir string) *state.View {
	ctx, cancel := context.WithTimeout(t.Context(), testbinary.Patience)
	defer cancel()
	store := state.NewStore(access.Guard)
	node, err := cluster.Open(cluster.Options{DataDir: dir}, store)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	testbinary.Wait(t, "the log to be applied", func() bool { return node.Barrier(ctx) == nil })
	return store.View()
}

func (f facts) checkRows(t *testing.T, where string, view *state.View) {
	found := rowsOf(t, view)
	for name, row := range f.Rows {
		assert.Empty(t, differences(row, found[name]), "%s, in %s", name, where)
	}
	// A new kind of row may be derived from the old ones, but no old one may come back.
	assert.Empty(t, slices.DeleteFunc(without(slices.Collect(maps.Keys(found)), slices.Collect(maps.Keys(f.Rows))), func(name string) bool {
		return !slices.Contains(kindsIn(f.Rows), strings.Fields(name)[0])
	}), "rows in %s that were not recorded", where)
}

func kindsIn(rows map[string]any) (kinds []string) {
	for name := range rows {
		kinds = append(kinds, strings.Fields(name)[0])
	}
	return kinds
}

// serves starts a whole server, which must answer as the old one did, and take up its work.
func serves(t *testing.T, dir string, recorded facts) {
	c := client{t, startServer(t, dir).URL(), recorded.Secret}
	checkAnswers := func(when string) {
		for path, answer := range recorded.Answers {
			assert.Empty(t, differences(answer, c.get(path)), "%s, %s", path, when)
		}
	}
	checkAnswers("after the start")

	// Only its claim in work_dir says how this job ended.
	assert.Subset(t, c.awaitResult(endsInTheGap), map[string]any{"Outcome": "failed", "ExitCode": json.Number(gapExitCode)})
	c.put("/v1/queue/resume?node_pool=default", "")
	assert.Subset(t, c.awaitResult(leftWaiting), map[string]any{"Outcome": "succeeded"})

	c.put("/v1/operator/snapshot", read(t, dir, backupFile))
	checkAnswers("after restoring the backup")
}

func (c client) awaitResult(job string) (result map[string]any) {
	testbinary.Wait(c.t, job+" to end", func() bool {
		result = c.get("/v1/job/" + job + "/result").(map[string]any)
		return result["Status"] == "dead"
	})
	return result
}

// decadeAhead makes a fixture that would wear out fail on the day that it is written.
type decadeAhead struct{ leader.Clock }

func (c decadeAhead) Wall() time.Time { return c.Clock.Wall().AddDate(10, 0, 0) }

func startServer(t *testing.T, dir string) *agent.Agent {
	settings, err := config.Load(filepath.Join(dir, configFile))
	require.NoError(t, err)
	settings.DataDir, settings.Ports = filepath.Join(dir, dataDir), config.Ports{}
	settings.Receivers = nil // Their ports are by now a stranger's.
	a, err := agent.Start(settings, agent.Options{LogOutput: t.Output(), Clock: decadeAhead{leader.SystemClock()}})
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), testbinary.Patience)
		defer cancel()
		assert.NoError(t, a.Shutdown(ctx))
	})
	select {
	case <-a.Configured():
	case <-time.After(testbinary.Patience):
		require.FailNow(t, "the server did not come to lead")
	}
	return a
}
