package yarn

import (
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	// Linux takes 128 KiB in one variable, and by default 2 MiB in all.
	scriptChunk = 96 << 10
	maxScript   = 1 << 20
)

// ownerVariable names the job's owner to the task, and to whoever looks at its process.
const ownerVariable = "USHER_OWNER"

//go:embed supervise.sh
var supervise []byte

// keepingLogs has the container delete, on its node, the logs of those that ended so long ago.
func keepingLogs(launch appmaster.Launch, retention time.Duration) appmaster.Launch {
	if launch.Context != nil && retention > 0 {
		launch.Context.Environment["USHER_LOG_RETENTION"] = strconv.Itoa(int(max(retention/time.Second, 1)))
	}
	return launch
}

// prepare turns an allocation into what a NodeManager launches.
func prepare(allocation *allocator.Allocation) appmaster.Launch {
	tasks, err := workload.Tasks(allocation)
	if err != nil {
		return appmaster.Launch{Err: err}
	}
	task := tasks[0]
	if len(tasks) > 1 {
		return appmaster.Launch{Task: task.Name, Err: errors.New("a YARN container runs one task, and this group has several")}
	}
	context, err := launchContext(allocation, task)
	return appmaster.Launch{Task: task.Name, Context: context, Err: err}
}

func launchContext(allocation *allocator.Allocation, task *allocator.Task) (*protocol.LaunchContext, error) {
	s := &script{mark: rand.Text()}
	root := s.later("root")
	env := workload.NewEnv(allocation, task, workload.Place{
		Node:       &allocator.Node{CoreMhz: allocation.GetResources().GetCpuMhz() / max(task.Cores, 1)}, // It is the only task.
		AllocDir:   root + "/alloc",
		TaskDir:    root + "/local",
		SecretsDir: root + "/secrets",
		Defaults:   map[string]string{"PATH": s.later("PATH"), "HOME": s.later("HOME")},
	})
	delete(env.Vars, ownerVariable)
	if owner := allocation.GetOwner().GetName(); owner != "" {
		env.Vars[ownerVariable] = owner
	}
	command, err := env.TaskCommand(task)
	if err != nil {
		return nil, err
	}

	s.line("set -e -o pipefail; root=$PWD; mkdir -p alloc local; mkdir -p -m 700 secrets")
	resources, err := s.fetchArtifacts(task.Artifacts, env, allocation.GetId())
	if err != nil {
		return nil, err
	}
	if task.PayloadFile != "" {
		file := path.Join("local", task.PayloadFile)
		s.line("mkdir -p %s", path.Dir(file))
		s.line("printf %%s %s | base64 -d > %s", base64.StdEncoding.EncodeToString(allocation.GetPayload()), file)
	}
	s.run(command, env.List())
	if s.Len() > maxScript {
		return nil, fmt.Errorf("the task's arguments, environment and payload take %d KiB, and at most %d KiB reach a YARN container; pass the bulk as an artifact",
			s.Len()>>10, maxScript>>10)
	}
	context := s.smuggle()
	context.Resources = resources
	return context, nil
}

// script is the bash program that sets a container up and then becomes the task.
type script struct {
	strings.Builder
	// mark stands on both sides of the name of a variable that only the node can
	// fill in. It is random, so that no text of the user's holds it.
	mark string
}

// later returns a stand-in for the value of one of the script's variables.
func (s *script) later(variable string) string { return s.mark + variable + s.mark }

// line adds a line, in which each word stays one word, byte for byte.
func (s *script) line(format string, words ...string) {
	quoted := make([]any, len(words))
	for i, word := range words {
		parts := strings.Split(word, s.mark)
		for j, part := range parts {
			if j%2 == 1 {
				parts[j] = `"$` + part + `"`
			} else {
				parts[j] = "'" + strings.ReplaceAll(part, "'", `'\''`) + "'"
			}
		}
		quoted[i] = strings.Join(parts, "")
	}
	fmt.Fprintf(s, format+"\n", quoted...)
}

// run ends the script. The variables go through env, since a shell keeps some
// names to itself and drops those that it cannot spell.
func (s *script) run(command workload.Command, variables []string) {
	s.line("program=%s", command.Path)
	// As in Nomad, the task's own files come before the PATH, and need no execute bit.
	s.line(`for own in "$root/local/$program" "$root/$program"; do`)
	s.line(`  if [[ $program != /* && -f $own ]]; then program=$own; break; fi`)
	s.line(`done`)
	s.line(`if [[ $program == "$root"/* && -f $program ]]; then chmod u+x "$program"; fi`)
	if command.WorkDir != "" {
		s.line("cd -- %s", command.WorkDir)
	}
	words := append([]string{"--"}, variables...)
	if strings.Contains(command.Path, "=") {
		words = append(words, "nice", "-n", "0") // Or env would take the program for a variable.
	}
	words = slices.Concat(words, []string{s.later("program")}, command.Args)
	s.line("exec env"+strings.Repeat(" %s", len(words)), words...)
}

// smuggle wraps the script for a NodeManager, which pastes the command and the
// environment between double quotes with no escaping, and expands {{...}} and
// <LOG_DIR> in them. Base64 holds nothing that either would touch.
func (s *script) smuggle() *protocol.LaunchContext {
	environment := map[string]string{}
	var names []string
	for chunk := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(s.String()))), scriptChunk) {
		name := fmt.Sprintf("USHER_SCRIPT_%d", len(names))
		names, environment[name] = append(names, name), string(chunk)
	}
	command := fmt.Sprintf(`exec >'<LOG_DIR>/stdout' 2>'<LOG_DIR>/stderr'; printf %%s \$%s | base64 -d >.usher-launch && unset %s && `+
		`printf %%s %s | base64 -d >.usher-supervise && exec /bin/bash .usher-supervise '<LOG_DIR>'`,
		strings.Join(names, `\$`), strings.Join(names, " "), base64.StdEncoding.EncodeToString(supervise))
	return &protocol.LaunchContext{Environment: environment, Command: []string{command}}
}
