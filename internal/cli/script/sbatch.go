package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var shortOptions = map[string]string{
	"A": "account", "a": "array", "b": "begin", "C": "constraint", "c": "cpus-per-task", "D": "chdir", "d": "dependency", "e": "error", "G": "gpus",
	"H": "hold", "i": "input", "J": "job-name", "L": "licenses", "N": "nodes", "n": "ntasks", "o": "output", "p": "partition", "q": "qos", "t": "time", "w": "nodelist",
}

// translator holds what one option needs to know of the others, which may come after it.
type translator struct {
	given    map[string]string
	line     int
	settings []Setting
}

func (t *translator) set(flag, value string) error {
	t.settings = append(t.settings, Setting{t.line, flag, value})
	return nil
}

type translation func(t *translator, value string) error

func as(flag string) translation {
	return func(t *translator, value string) error { return t.set(flag, value) }
}

var translations = map[string]translation{
	"job-name": as("name"), "cpus-per-task": as("cores"), "array": as("array"), "account": as("tenant"), "chdir": as("work-dir"),
	"output": fileAs("out"), "error": fileAs("err"), "input": fileAs("stdin"),
	"partition": (*translator).partition, "time": (*translator).timeLimit, "begin": (*translator).begin,
	"mem": (*translator).memory, "mem-per-cpu": (*translator).memoryPerCPU,
	"gres": (*translator).gres, "gpus": (*translator).gpus, "gpus-per-node": (*translator).gpus, "gpus-per-task": (*translator).gpus,
	"dependency": (*translator).dependency, "export": (*translator).export, "licenses": (*translator).licences,
	"nodes": onlyOne, "ntasks": onlyOne, "ntasks-per-node": onlyOne,
}

// switches take no value. Those with no flag ask for what usher does anyway.
var switches = map[string]string{"hold": "hold", "parsable": "", "requeue": "", "quiet": ""}

var alternatives = map[string]string{
	"mail-type": "use #USHER -notify NAME", "mail-user": "use #USHER -notify NAME", "qos": "use #USHER -priority or -queue", "nice": "use #USHER -priority",
	"constraint": "use #USHER -constraint", "nodelist": "use #USHER -constraint node.unique.name=NAME", "exclude": "use #USHER -constraint node.unique.name!=NAME",
	"exclusive": "ask for all of a node's cores",
}

type option struct {
	line        int
	name, value string
	// typed is its name as the script has it.
	typed string
}

// translate refuses by name each option that it cannot honour.
func translate(lines []Directive) ([]Setting, error) {
	t := &translator{given: map[string]string{}}
	var options []option
	for _, line := range lines {
		options = append(options, optionsOf(line)...)
	}
	for _, o := range options {
		t.given[o.name] = o.value
	}
	var faults []error
	for _, o := range options {
		t.line = o.line
		if err := t.translate(o); err != nil {
			faults = append(faults, fmt.Errorf("line %d: #SBATCH %s: %w", o.line, o.typed, err))
		}
	}
	// Slurm gives a job one CPU unless it asks for more.
	if len(lines) > 0 && t.given["cpus-per-task"] == "" {
		t.settings = slices.Insert(t.settings, 0, Setting{lines[0].Line, "cores", "1"})
	}
	return t.settings, errors.Join(faults...)
}

func (t *translator) translate(o option) error {
	flag, isSwitch := switches[o.name]
	switch {
	case isSwitch && flag != "":
		return t.set(flag, "true")
	case isSwitch:
		return nil
	case translations[o.name] == nil:
		return fmt.Errorf("usher cannot honour this: %s", cmp.Or(alternatives[o.name], "remove it, or start the line with ##"))
	case o.value == "":
		return errors.New("it needs a value")
	}
	return translations[o.name](t, o.value)
}

// optionsOf reads --name=value, --name value, -n value and -nvalue.
func optionsOf(line Directive) (options []option) {
	for words := line.Words; len(words) > 0; words = words[1:] {
		o, hasValue := option{line: line.Line, typed: words[0]}, true
		if strings.HasPrefix(o.typed, "--") {
			o.typed, o.value, hasValue = strings.Cut(o.typed, "=")
			o.name = o.typed[2:]
		} else if len(o.typed) > 1 && o.typed[0] == '-' {
			o.typed, o.value, hasValue = o.typed[:2], o.typed[2:], len(o.typed) > 2
			o.name = shortOptions[o.typed[1:]]
		}
		if _, isSwitch := switches[o.name]; !hasValue && !isSwitch && len(words) > 1 && !strings.HasPrefix(words[1], "-") {
			o.value, words = words[1], words[1:]
		}
		options = append(options, o)
	}
	return options
}
