//go:build e2e

package limits_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// steering holds the characters of the hostile names by which a terminal could be steered.
const steering = "\x00\x1b\x07\r\u009b\u202e"

func TestHostileNamesReachNoFileAndPrintAsText(t *testing.T) {
	s := start(t, "")
	outside := filepath.Join(s.Dir, "outside")
	require.NoError(t, os.Mkdir(outside, 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "secret.stdout.0"), []byte("classified"), 0o666))
	up := strings.Repeat("../", 12)
	hostile := []string{
		up + outside[1:] + "/escape", up + outside[1:] + "/secret", outside + "/escape", "../../../escape", "..",
		"a\x00b", "a\nFORGED", "a\rb", "a\x1b]0;title\x07", "a\u009b2J", "a\u202eb",
	}
	printsAsText := func(args ...string) {
		t.Helper()
		result := s.Run(args...)
		output := result.Stdout + result.Stderr
		assert.False(t, strings.ContainsAny(output, steering) || strings.Contains(output, "\nFORGED") || strings.Contains(output, "classified"), "%q printed %q", args, output)
	}

	var taken []string
	for i, name := range hostile {
		for place, change := range map[string]func(j, g, t object){
			"id":        func(j, _, _ object) { j["ID"] = name },
			"name":      func(j, _, _ object) { j["Name"] = name },
			"namespace": func(j, _, _ object) { j["Namespace"] = name },
			"tenant":    func(j, _, _ object) { j["Meta"] = object{"team": name} },
			"group":     func(_, g, _ object) { g["Name"] = name },
			"task":      func(_, _, t object) { t["Name"] = name },
			"template":  func(_, _, t object) { t["Templates"] = []any{object{"DestPath": name, "EmbeddedTmpl": "x"}} },
			"payload":   func(j, _, t object) { j["ParameterizedJob"], t["DispatchPayload"] = object{}, object{"File": name} },
		} {
			id := fmt.Sprint(place, i)
			got := s.call("PUT /v1/jobs", job(id, func(j, g, t object) {
				g["RestartPolicy"], g["ReschedulePolicy"] = object{"Attempts": 0}, object{"Attempts": 0}
				change(j, g, t)
				id = j["ID"].(string)
			}))
			require.Contains(t, []int{http.StatusOK, http.StatusBadRequest}, got.status, got.body)
			assert.False(t, strings.ContainsAny(got.body, steering), "%q", got.body)
			if got.status == http.StatusOK && place == "payload" {
				id = strings.Split(s.call("PUT /v1/job/"+id+"/dispatch", `{"Payload": "eA=="}`).body, `"`)[3]
			}
			if got.status == http.StatusOK {
				taken = append(taken, id)
			}
		}
		s.call("PUT /v1/namespace", encode(object{"Name": name})).is(t, http.StatusBadRequest, "letters, digits")
		s.call("PUT /v1/namespace", encode(object{"Name": fmt.Sprint("n", i), "Description": name})).is(t, http.StatusOK, "")
		if !strings.Contains(name, "\x00") {
			printsAsText("job", "status", name)
			printsAsText("run", "-hold", "-tenant", name, "--", name)
		}
	}
	require.NotEmpty(t, taken)
	for _, id := range taken {
		printsAsText("job", "wait", id)
		printsAsText("job", "status", id)
		printsAsText("job", "explain", id)
		printsAsText("job", "logs", id)
	}
	for _, list := range []string{"job status", "queue jobs", "queue tenants", "queue history", "namespace list"} {
		printsAsText(strings.Fields(list)...)
		printsAsText(strings.Fields(list + " -json")...)
	}

	allocation := strings.Split(s.call("GET /v1/job/name0/allocations", "").body, `"`)[3]
	s.call("GET /v1/client/fs/logs/"+allocation+"?type=stdout&task=task", "").is(t, http.StatusOK, "")
	for _, name := range hostile {
		s.call("GET /v1/client/fs/logs/"+allocation+"?type=stdout&task="+url.QueryEscape(name), "").is(t, http.StatusBadRequest, "has no task")
		s.call("GET /v1/client/fs/logs/"+allocation+"?task=task&type="+url.QueryEscape(name), "").is(t, http.StatusBadRequest, "stdout or stderr")
		s.call("GET /v1/client/fs/logs/"+url.PathEscape(name)+"?task=task&type=stdout", "").is(t, http.StatusNotFound, "not found")
	}

	require.NoError(t, filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		assert.True(t, err != nil || entry.Name() != "escape" && !strings.HasPrefix(entry.Name(), "escape."), "%s was made", path)
		return nil
	}))
	for _, log := range []string{s.Output(), readFile(t, filepath.Join(s.DataDir, "audit.log"))} {
		assert.False(t, strings.ContainsAny(log, steering) || strings.Contains(log, "\nFORGED"))
	}
	assert.Equal(t, "classified", readFile(t, filepath.Join(outside, "secret.stdout.0")))
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
