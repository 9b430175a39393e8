package jobspec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/plugins/allocator"
)

// requireFaults takes a jobspec in which "#!" marks each line that must be
// reported, and is followed by words of the message. No other line may be.
func requireFaults(t *testing.T, text string, err error) {
	t.Helper()
	require.Error(t, err)
	faults := strings.Split(err.Error(), "\n")
	for i, line := range strings.Split(text, "\n") {
		if _, want, marked := strings.Cut(line, "#! "); marked {
			require.NotEmpty(t, faults, line)
			require.Contains(t, faults[0], fmt.Sprintf("j.hcl:%d: ", i+1), err.Error())
			require.Contains(t, faults[0], want)
			faults = faults[1:]
		}
	}
	require.Empty(t, faults)
}

func TestEveryFaultIsReportedAtItsLine(t *testing.T) {
	for name, text := range map[string]string{
		"no type": `job "j" { #! add type = "batch"
			` + fmt.Sprintf(trueTask, "") + `}`,
		"spelling and meaning at once": `job "j" {
			type     = "batch"
			priority = 101            #! priority: must be from 1 to 100
			datacenter = ["a"]        #! did you mean "datacenters"?
			group "g" {
				count = "many"        #! count: must be a whole number
				max_run_duration = "1 hour" #! "1 hour" is not a duration
				task "t" {
					drivr = "exec"    #! did you mean "driver"?
					resorces {}       #! did you mean "resources"?
					logs = {}         #! logs is a block
					env { A = [1] }   #! "A" must be a string
				}
				task {}               #! task "NAME" { ... }
			}
		}`,
		"references": `variables { size = 1 }
			locals {
				total = local.parts #! local.parts is not declared; did you mean "part"?
				part  = 1
			}
			` + jobText("priority = local.total", `count = var.sise #! var.sise is not declared; did you mean "size"?`, ""),
		"job": jobText(`name = "a\u001b[2J" #! control character
			id = "a b"                     #! white space
			update { max_parallel = 2 }    #! for service jobs
			multiregion {}                 #! one region
			periodic {
				crons     = ["61 * * * *"] #! not a cron expression
				time_zone = "Mars/Base"    #! not a time zone
			}
			meta {
				usher_gnag        = true   #! did you mean "usher_gang"?
				usher_time_limit  = "soon" #! not a duration
				usher_max_running = 0      #! a whole number from 1
				usher_after       = "x y"  #! job IDs with commas
			}`, "", ""),
		"arrays": jobText(`meta {
				usher_begin     = "tonight" #! not a time with its zone
				usher_notify    = "lab"
				usher_notify_on = "start"   #! "end", "failure"
				usher_throttle  = 0         #! a whole number from 1
				usher_stdout    = "a"       #! only in a task's own meta
			}`, `count = 3                   #! must be 2, the number of indices
			meta { usher_array = "4,9" }`, `meta { usher_stderr = "%q" } #! %q`),
		"stages": `job "j" {
			type = "batch"
			group "first" {
				meta { usher_after = "second" } #! first waits for second waits for first
				` + fmt.Sprintf(trueTask, "") + `
			}
			group "second" {
				meta {
					usher_after_any     = "first"
					usher_after_failure = "frist" #! did you mean "first"?
				}
				` + fmt.Sprintf(trueTask, "") + `
			}
		}`,
		"constraints": jobText(`constraint { distinct_hosts = true } #! does not support distinct_hosts
			constraint { distinct_property = "x" }                   #! does not support distinct_property
			constraint {
				attribute = node.clas #! did you mean "${node.class}"?
				operator  = "regex"   #! did you mean "regexp"?
				value     = "x"
			}
			constraint {
				attribute = meta.a
				operator  = "regexp"
				value     = "("       #! missing closing )
			}
			constraint {              #! not a range of versions
				attribute = meta.a
				version   = "new"
			}`, "", ""),
		"group": jobText(`meta {
				usher_gang  = true     #! a gang has at most 1000
				usher_after = "a, j"   #! cannot wait for itself
				usher_max_running = 1  #! this job is neither
			}`, `count = 1000001       #! from 0 to 1000000
			scaling { max = 1 }        #! does not scale
			meta { usher_gang = true } #! only in the job's own meta
			restart {
				mode = "retry"         #! "retry" is not one of
			}
			reschedule {
				delay_function = "exponential"
				max_delay      = "1s"  #! at least delay
			}`, ""),
		"a pool's amount": jobText(`meta { usher_resources = "matlab=two" } #! such as "matlab=1"`, `meta { usher_resources = "gpu=1" } #! gpu belongs to nodes`, ""),
		"a pool's name":   jobText(`meta { usher_resources = "a, a=2" } #! names a twice`, "", `meta { usher_resources = "a" } #! only in the meta of the job or a group`),
		"task": jobText("", `task "../u" { #! holds no slash
				driver = "raw_exec"
				config {
					comand = "x"           #! did you mean "command"?
					args   = "-v"          #! a list of strings
				}
				resources {
					cpu   = 100
					cores = 1              #! cores or for cpu in MHz, not both
					device "GPUs" {}       #! write "gpu"
					device "/gpu" {}       #! is not a name such as
					device "gpu" {
						count = 0          #! count: must be from 1 to 1000
						constraint {
							attribute = "${device.attr.memory}"
							operator  = ">="
							value     = "16000" #! with its unit, such as "16 GiB"
						}
						constraint {
							attribute = "${node.class}" #! is not ${device.attr.NAME}
							value     = "a"
						}
					}
				}
			}
			task "v" {
				driver = "raw_exec"
				config {}                  #! raw_exec needs a command
			}`, `kill_signal = "TERM"      #! did you mean "SIGTERM"?
			resources { memory = 0 }       #! memory: must be from 1
			dispatch_payload { file = "../../../x" } #! within the allocation's folder
			template { data = "x" }        #! destination: a template needs one
			volume_mount { volume = "v" }  #! has no volume "v"`),
	} {
		t.Run(name, func(t *testing.T) { requireFaults(t, text, faultsOf(text, Options{})) })
	}
}

func TestFaultsWithoutLinesNameGroupAndTask(t *testing.T) {
	_, err := Compile(parse(t, jobText("", "", "resources { cpu = 9223372036854775807 }")).Job)
	require.EqualError(t, err, `group "g": task "t": cpu: must be from 1 to 100000000, not 9223372036854775807`)
}

func TestSizeLimits(t *testing.T) {
	require.ErrorContains(t, faultsOf(jobText(`meta { a = format("%70000s", "") }`, "", ""), Options{}), "the limits are 1000 and 65536")
	require.ErrorContains(t, faultsOf(jobText("", "", `env { A = format("%500000s", "") }`), Options{}), "above the limit of 480")
	require.ErrorContains(t, CheckID(strings.Repeat("x", 257)), "longer than 256")
	require.ErrorContains(t, CheckID("a\u202eb"), "control character")
	require.NoError(t, CheckDispatch(api.Dispatch{Meta: map[string]string{MetaSimDuration: "1s", MetaSimExitCode: "3"}, Payload: make([]byte, MaxPayloadBytes)}))
	err := CheckDispatch(api.Dispatch{Meta: map[string]string{MetaTimeLimit: "1s"}, Payload: make([]byte, MaxPayloadBytes+1)})
	require.ErrorContains(t, err, "the payload has 16385 bytes")
	require.ErrorContains(t, err, "counts only in the meta of the job or a group")
}

func TestCheckRefusesWhatTheAllocatorLacks(t *testing.T) {
	text := jobText(`meta { usher_gang = true } #! cannot start a gang
		constraint {                            #! chooses no nodes
			attribute = node.class
			value     = "a"
		}`, `network {}                         #! does not support "network"
		task "u" {
			driver = "exec"                     #! task "u": allocator "pool" of queue "default" cannot run driver "exec"; it runs raw_exec
		}`, `user = "root"                      #! does not support "user"
		config { work_dir = "/" }               #! does not support "config.work_dir"
		kill_timeout = "5s"
		template {
			destination = "a"
			data        = "{{- env \"A\" }}"
		}
		template {                              #! does not support "template.full"
			destination = "b"
			data        = "{{ env \"A\" }}{{ key \"b\" }}"
		}`)
	compiled := compile(t, text)
	requireFaults(t, text, compiled.Check("pool", &allocator.Capabilities{Drivers: []string{"raw_exec"}, Features: []string{"template", "multiple_tasks"}}))
	require.NoError(t, compiled.Check("any", &allocator.Capabilities{Drivers: []string{"*"}, Features: []string{"*"}, Gangs: true, ChoosesNodes: true}))
}

// A new field of nomad/api would be stored and then ignored, unless it is given a meaning first.
func TestEveryFieldIsAccountedFor(t *testing.T) {
	for owner, want := range map[any]string{
		new(nomad.Job): `region namespace id name type priority all_at_once datacenters node_pool constraint affinity group update
			multiregion spread periodic parameterized reschedule migrate meta ui`,
		new(nomad.TaskGroup): `count constraint affinity task spread volume restart disconnect reschedule ephemeral_disk update migrate network
			meta service shutdown_delay max_run_duration stop_after_client_disconnect max_client_disconnect scaling consul prevent_reschedule_on_lost`,
		new(nomad.Task): `driver user lifecycle config constraint affinity env service resources restart meta kill_timeout logs artifact vault
			consul template dispatch_payload volume_mount csi_plugin leader shutdown_delay kill_signal kind scaling secret identity action schedule`,
		new(nomad.Resources): `cpu cores memory memory_max disk network device numa secrets iops`,
	} {
		var names []string
		for _, f := range fieldsOf(reflect.TypeOf(owner).Elem()) {
			if f.hclName != "" {
				names = append(names, f.hclName)
			}
		}
		require.ElementsMatch(t, strings.Fields(want), names)
	}
}
