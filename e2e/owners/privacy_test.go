//go:build e2e

package owners_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// secret is a whole number of base64's groups long, so that its encoding can be searched for too.
const secret = "hush-hush-42"

func jobspec(id, script, more string) string {
	return fmt.Sprintf("job %q {\ntype = \"batch\"\n%s\ntask \"t\" {\ndriver = \"raw_exec\"\nconfig {\ncommand = \"sh\"\nargs = [\"-c\", %q]\n}\n#\n}\n}\n", id, more, script)
}

func secretJobspec(id, script, more string) string {
	return strings.Replace(jobspec(id, script, more), "\n#", fmt.Sprintf("\nenv { KEY = %q }\ntemplate {\ndata = %[1]q\ndestination = \"secrets/key\"\n}", secret), 1)
}

// plant gives a user a job of each kind, with a secret in each place, and returns the IDs of the jobs and of an allocation.
func plant(t *testing.T, u user) []string {
	u.submit(secretJobspec("running", "echo $KEY; echo $KEY >&2; exec sleep 600 # "+secret, ""))
	u.submit(secretJobspec("nightly", "true", `periodic { crons = ["0 0 1 1 * 2099"] }`))
	u.submit(secretJobspec("parent", "true", "parameterized { meta_optional = [\"key\"] }\nconstraint {\nattribute = \"${node.class}\"\nvalue = \"none\"\n}"))
	out, ok := u.try(secret, "run", "-name", "held", "-hold", "-env", "KEY="+secret, "-each-line", "-", "-out", "/"+secret, "--", "true")
	require.True(t, ok, out)
	u.must("run", "-name", "ended", "-wait", "--", "echo", secret)
	out, ok = u.try(secret, "job", "dispatch", "-meta", "key="+secret, "parent", "-")
	require.True(t, ok, out)
	testbinary.Wait(t, "the secret to be logged", func() bool {
		out, _ := u.try("", "job", "logs", "running")
		return strings.Contains(out, secret)
	})
	var status struct {
		Allocations []struct{ ID, EvalID, NodeID string }
	}
	testbinary.Wait(t, "the task to be reported", func() bool {
		return strings.Contains(u.ask("GET", "/v1/job/running/allocations", ""), `"ClientStatus":"running"`)
	})
	require.NoError(t, json.Unmarshal([]byte(u.must("job", "status", "-json", "running")), &status))
	a := status.Allocations[0]
	return []string{"running", "nightly", "parent", "held", "ended", regexp.MustCompile(`parent/dispatch-[\w-]+`).FindString(out), a.ID, a.EvalID, a.NodeID}
}

func assertNoSecret(t *testing.T, what, out string) {
	assert.NotContains(t, out, secret, what)
	assert.NotContains(t, out, base64.StdEncoding.EncodeToString([]byte(secret)), what)
}

var (
	routeLine   = regexp.MustCompile(`^(GET|PUT|DELETE) (\S+)$`)
	commandLine = regexp.MustCompile(`^usher ((?:job|queue|namespace|operator snapshot|server|acl token)(?: [a-z]+)+|plugin status|operator debug)$`)
)

// pry has one user try every route and command on another's jobs.
func pry(t *testing.T, owner, other user) {
	ids := plant(t, owner)
	jobs := func() string { return owner.ask("GET", "/v1/jobs?user="+alice, "") }
	before := jobs()
	require.Contains(t, owner.ask("GET", "/v1/job/running", ""), secret)
	require.Contains(t, owner.ask("GET", "/v1/client/fs/logs/"+ids[6]+"?task=t&type=stdout&plain=true", ""), secret)

	routes := 0
	for _, line := range promises(t, "routes") {
		route := routeLine.FindStringSubmatch(line)
		if route == nil || route[2] == "/v1/event/stream" {
			continue
		}
		routes++
		for i, id := range ids {
			if i >= 6 == strings.HasPrefix(route[2], "/v1/job") && strings.Contains(route[2], "*") || i > 0 && !strings.Contains(route[2], "*") {
				continue
			}
			path := strings.Replace(route[2], "*", url.PathEscape(id), 1) + "?task=t&type=stdout&meta=true&purge=true&resources=true"
			body := map[string]string{
				"priority": `{"Priority": 1}`, "stop": `{"User": "` + alice + `", "Running": true}`, "batch": `{"Jobs": [{}]}`, "dispatch": "{}",
				"update": `{"Throttle": 1}`, "stop-indices": `{"Indices": "0-1"}`,
			}[route[2][strings.LastIndex(route[2], "/")+1:]]
			if route[1] == "PUT" && body == "" {
				body = fmt.Sprintf(`{"Diff": true, "Job": {"ID": %q, "Type": "batch", "TaskGroups": [{"Name": "t", "Tasks": [{"Name": "t", "Driver": "raw_exec", "Config": {"command": "true"}}]}]}}`, id)
			}
			assertNoSecret(t, line, other.ask(route[1], path, body))
		}
	}
	require.Greater(t, routes, 60)

	// A filter must not answer questions about what is hidden.
	guess := "/v1/jobs?filter=" + url.QueryEscape(`TaskGroups.0.Tasks.0.Env.KEY == "`+secret+`" or Meta.key == "`+secret+`"`)
	require.Contains(t, owner.ask("GET", guess, ""), `"running"`)
	require.Equal(t, "200\n[]\n", other.ask("GET", guess, ""))

	events := testbinary.Start(t, other.request("GET "+other.address+"/v1/event/stream?index=1", ""))
	events.WaitFor(ids[5])
	assertNoSecret(t, "events", events.Output())

	commands := 0
	for _, line := range promises(t, "commands") {
		command := commandLine.FindStringSubmatch(line)
		if command == nil || command[1] == "job wait" {
			continue
		}
		commands++
		tries := [][]string{{}, {"-json"}, {"default"}}
		if strings.HasPrefix(command[1], "job") {
			tries = [][]string{{"-user", alice}, {"-parent", "parent", "-running"}, {"held", "1"}, {"-stderr", "running"}, {"-purge", "ended"}}
			for _, id := range ids[:6] {
				tries = append(tries, []string{id}, []string{"-json", id})
			}
		}
		for _, args := range tries {
			out, _ := other.try("", append(strings.Fields(command[1]), args...)...)
			assertNoSecret(t, fmt.Sprint(line, args), out)
		}
	}
	require.Greater(t, commands, 25)

	out, ok := other.try(jobspec("running", "true", ""), "job", "run", "-")
	require.False(t, ok)
	require.Contains(t, out, "taken by a job of "+alice)
	for _, name := range []string{"running", "ended"} {
		other.refused("taken by a job of "+alice, "run", "-name", name, "--", "true")
	}
	other.refused(alice, "job", "logs", "-f", "running")
	require.Contains(t, other.must("job", "status", "running"), alice)
	require.Equal(t, before, jobs())
}

func TestOneAccountCannotReadOrChangeAnothersJobs(t *testing.T) {
	a := start(t, "root", "")
	pry(t, userOf(t, a, alice), userOf(t, a, bob))
}

func TestATeammatesTokenCannotReadOrChangeAnothersJobs(t *testing.T) {
	admin := userOf(t, start(t, "root", tokensOn), service).bootstrap()
	pry(t, admin.grant("-user", alice, "-tenant", "lab"), admin.grant("-user", bob, "-tenant", "lab"))
}

func TestOneSettingOpensJobsToTheirTenant(t *testing.T) {
	admin := userOf(t, start(t, "root", tokensOn+"queue \"default\" {\ntenant \"lab\" { open_jobs = true }\n}"), service).bootstrap()
	owner, teammate := admin.grant("-user", alice, "-tenant", "lab"), admin.grant("-user", bob, "-tenant", "lab")
	plant(t, owner)
	require.Equal(t, secret, teammate.must("job", "logs", "running"))
	teammate.must("job", "stop", "held")
	admin.grant("-user", bob, "-tenant", "other").refused("Permission denied", "job", "logs", "running")

	// What a teammate writes runs as the teammate.
	teammate.submit(jobspec("ended", "id -un", ""))
	teammate.must("job", "wait", "ended")
	require.Equal(t, bob, teammate.must("job", "logs", "ended"))
}

func TestTenantsCanFollowFromAccounts(t *testing.T) {
	a := start(t, "root", "queue \"default\" { tenant_by = \"user\" }\nqueue \"groups\" { tenant_by = \"group\" }")
	u := userOf(t, a, bob)
	u.must("run", "-name", "mine", "-hold", "--", "true")
	u.must("run", "-name", "ours", "-hold", "-queue", "groups", "--", "true")
	require.Regexp(t, "Tenant +"+bob, u.must("job", "status", "mine"))
	require.Regexp(t, "Tenant +"+u.must("run", "-wait", "--", "id", "-gn"), u.must("job", "status", "ours"))
	u.refused("follow from who submits", "run", "-tenant", "other", "--", "true")
}
