//go:build e2e

// Package nomadcli holds usher to Nomad: each command of Nomad's own CLI is run
// against both, and must end with the same code and print the same facts.
package nomadcli

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

// side is a server that the CLI is pointed at.
type side struct {
	name   string
	client *nomad.Client
	// values stand in for the {names} in a command, where the sides' IDs differ.
	values map[string]string
}

type pair struct {
	t            *testing.T
	agent        *nomadagent.Agent
	nomad, usher *side
}

// startPair starts Nomad, and an usher with a local node of the same size.
func startPair(t *testing.T) *pair {
	agent := nomadagent.Start(t, "")
	server := testbinary.StartAgent(t, fmt.Sprintf(`queue "default" {
  allocator "local" {
    cpu    = %d
    memory = %d
  }
}`, nomadagent.CPU, nomadagent.Memory))
	client, err := nomad.NewClient(&nomad.Config{Address: server.Address()})
	require.NoError(t, err)
	return &pair{t, agent, &side{"Nomad", agent.Client, map[string]string{}}, &side{"usher", client, map[string]string{}}}
}

func (p *pair) sides() []*side { return []*side{p.nomad, p.usher} }

func (p *pair) command(s *side, line string) *exec.Cmd {
	args := strings.Fields(line)
	for i := range args {
		for name, value := range s.values {
			args[i] = strings.ReplaceAll(args[i], "{"+name+"}", value)
		}
	}
	command := p.agent.Command(args...)
	command.Env = append(command.Env, "NOMAD_ADDR="+s.client.Address(), "NOMAD_CLI_SHOW_HINTS=false")
	var err error
	command.Dir, err = filepath.Abs("testdata")
	require.NoError(p.t, err)
	return command
}

var (
	varying = regexp.MustCompile(`\b[0-9a-f]{8}(-[0-9a-f-]{27})?\b|\b1\d{9}\b`)
	spaces  = regexp.MustCompile(`[ \t]+`)
)

// same runs a command on both sides. Both must exit with code, and each fact, a
// regular expression, must find something in Nomad's output and the same in
// usher's. IDs and Unix times read as #. It returns usher's output.
func (p *pair) same(code int, line string, facts ...string) string {
	p.t.Helper()
	commands := []*exec.Cmd{p.command(p.nomad, line), p.command(p.usher, line)}
	outputs := make([]string, len(commands))
	var running sync.WaitGroup
	for i, command := range commands {
		running.Go(func() {
			var output bytes.Buffer
			command.Stdout, command.Stderr = &output, &output
			_ = command.Run() // The exit code is compared below.
			outputs[i] = spaces.ReplaceAllString(varying.ReplaceAllString(output.String(), "#"), " ")
		})
	}
	running.Wait()

	report := fmt.Sprintf("nomad %s\n--- Nomad:\n%s--- usher:\n%s", line, outputs[0], outputs[1])
	if testing.Verbose() {
		p.t.Log(report)
	}
	assert.Equal(p.t, []int{code, code}, []int{commands[0].ProcessState.ExitCode(), commands[1].ProcessState.ExitCode()}, report)
	for _, fact := range facts {
		pattern := regexp.MustCompile("(?m)" + fact)
		want := pattern.FindAllString(outputs[0], -1)
		assert.NotEmpty(p.t, want, "Nomad printed no %s\n%s", fact, report)
		assert.ElementsMatch(p.t, want, pattern.FindAllString(outputs[1], -1), report)
	}
	return outputs[1]
}

// await waits on both sides until a job's summary shows the given counts.
func (p *pair) await(job string, want nomad.TaskGroupSummary) {
	p.t.Helper()
	for _, s := range p.sides() {
		id := job
		if value, ok := s.values[strings.Trim(job, "{}")]; ok {
			id = value
		}
		testbinary.Wait(p.t, fmt.Sprintf("%s's job %s to reach %+v", s.name, id, want), func() bool {
			summary, _, err := s.client.Jobs().Summary(id, nil)
			return err == nil && summary.Summary["work"] == want
		})
	}
}

// learn sets {alloc}, {eval} and {node} from a job's latest allocation, and {index} from the job.
func (p *pair) learn(job string) {
	p.t.Helper()
	for _, s := range p.sides() {
		allocations, _, err := s.client.Jobs().Allocations(job, false, nil)
		require.NoError(p.t, err)
		require.NotEmpty(p.t, allocations, s.name)
		s.values["alloc"], s.values["eval"], s.values["node"] = allocations[0].ID[:8], allocations[0].EvalID[:8], allocations[0].NodeID[:8]
		stored, _, err := s.client.Jobs().Info(job, nil)
		require.NoError(p.t, err)
		s.values["index"] = fmt.Sprint(*stored.JobModifyIndex)
	}
}

// learnChild sets {child} to a parent's one child.
func (p *pair) learnChild(parent string) {
	p.t.Helper()
	for _, s := range p.sides() {
		children, _, err := s.client.Jobs().PrefixList(parent + "/")
		require.NoError(p.t, err)
		require.Len(p.t, children, 1, s.name)
		s.values["child"] = children[0].ID
	}
}
