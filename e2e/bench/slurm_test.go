//go:build e2e && linux

package bench

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// slurmSettings follow Slurm's guide to high throughput: first come first
// served, with no backfill, accounting or authentication, and few logs.
//
// Two choices matter more. Only the end of an epilog sets off the scheduler at
// once; with none, a slot waits for the next second. And a node takes no job
// while another is completing there, so each slot is a node of its own.
const slurmSettings = `
ClusterName=bench SlurmctldHost={host}(127.0.0.1) CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root AuthType=auth/none CredType=cred/none MailProg=/bin/true MpiDefault=none
StateSaveLocation={dir}/state SlurmdSpoolDir={dir}/%n SlurmctldPidFile={dir}/slurmctld.pid SlurmdPidFile={dir}/%n.pid
SlurmctldLogFile={dir}/slurmctld.log SlurmdLogFile={dir}/%n.log SlurmctldDebug=error SlurmdDebug=error
ProctrackType=proctrack/pgid TaskPlugin=task/none SlurmdParameters=config_overrides ReturnToService=2
JobAcctGatherType=jobacct_gather/none AccountingStorageType=accounting_storage/none JobCompType=jobcomp/none
SelectType=select/cons_tres SelectTypeParameters=CR_CPU SchedulerType=sched/builtin PriorityType=priority/basic
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0 Epilog=/bin/true EpilogMsgTime=1
MaxJobCount=2000000 MaxArraySize=1000001 MessageTimeout=60
`

// slurm is a controller and its nodes. They trust anyone, so they have a network of their own.
type slurm struct {
	t       testing.TB
	dir     string
	network *network
	daemons []int
}

func slurmUsable() error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	for _, program := range []string{"slurmctld", "slurmd", "sbatch", "ip"} {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	return nil
}

func slurmVersion(t testing.TB) string { return firstLine(newSlurm(t).mustCall("slurmctld", "-V")) }

func newSlurm(t testing.TB) *slurm {
	s := &slurm{t: t, dir: testbinary.TempDir(t), network: newNetwork(t)}
	host, err := os.Hostname()
	require.NoError(t, err)
	host, _, _ = strings.Cut(host, ".")
	settings := map[string]string{}
	for setting := range strings.FieldsSeq(strings.NewReplacer("{host}", host, "{dir}", s.dir).Replace(slurmSettings + *slurmFlag)) {
		name, _, _ := strings.Cut(setting, "=")
		settings[name] = setting
	}
	lines := slices.Sorted(maps.Values(settings))
	for i := range manySlots {
		lines = append(lines, fmt.Sprintf("NodeName=node%d NodeHostname=%s NodeAddr=127.0.0.1 Port=%d CPUs=1", i, host, 7000+i))
	}
	config := strings.Join(lines, "\n") + "\nPartitionName=batch Nodes=ALL Default=YES State=UP\n"
	require.NoError(t, errors.Join(
		os.WriteFile(filepath.Join(s.dir, "slurm.conf"), []byte(config), 0o600),
		os.Mkdir(filepath.Join(s.dir, "state"), 0o700)))
	return s
}

func startSlurm(t testing.TB, _ string) runner {
	s := newSlurm(t)
	s.mustCall("ip", "link", "set", "lo", "up")
	// With one address alone, Slurm cannot resolve "127.0.0.1".
	s.mustCall("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
	s.launch("slurmctld", "-D")
	testbinary.Wait(t, "Slurm's controller", func() bool {
		_, err := s.call("scontrol", "ping")
		return err == nil
	})
	for i := range manySlots {
		s.launch("slurmd", "-D", "-N", fmt.Sprint("node", i))
	}
	testbinary.Wait(t, "Slurm's nodes", func() bool { return s.mustCall("sinfo", "--noheader", "--format=%T") == "idle\n" })
	// A new controller takes some seconds to start its first job.
	require.NoError(t, s.sbatch([]string{"/bin/true"}))
	testbinary.Wait(t, "Slurm's first job", func() bool { return s.count("COMPLETED") == 1 })
	return s
}

func (s *slurm) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = s.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "SLURM_CONF=" + filepath.Join(s.dir, "slurm.conf")}
	return command
}

func (s *slurm) launch(program string, args ...string) {
	require.NoError(s.t, s.network.enter(func() error {
		s.daemons = append(s.daemons, testbinary.Start(s.t, s.command(program, args...)).PID())
		return nil
	}))
}

func (s *slurm) call(program string, args ...string) (string, error) {
	var output []byte
	err := s.network.enter(func() (err error) {
		output, err = s.command(program, args...).CombinedOutput()
		return err
	})
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return string(output), nil
}

func (s *slurm) mustCall(program string, args ...string) string {
	output, err := s.call(program, args...)
	require.NoError(s.t, err)
	return output
}

func (s *slurm) sbatch(command []string, flags ...string) error {
	_, err := s.call("sbatch", append(flags, "--output=/dev/null", "--wrap=exec '"+strings.Join(command, "' '")+"'")...)
	return err
}

// count counts the jobs in some states, and each job of an array.
func (s *slurm) count(states string) int {
	return strings.Count(s.mustCall("squeue", "--noheader", "--array", "--format=%i", "--states="+states), "\n")
}

func (s *slurm) pids() []int { return s.daemons }

func (s *slurm) fill() {
	require.NoError(s.t, s.sbatch([]string{"/bin/sleep", "3600"}, fmt.Sprint("--nodes=", manySlots)))
	testbinary.Wait(s.t, "the node to be full", func() bool { return s.count("RUNNING") == 1 })
}

func (s *slurm) submit(jobs, clients int) time.Duration {
	return share(s.t, jobs, clients, func(_, number int) error {
		return s.sbatch([]string{"/bin/true", fmt.Sprintf("--input=part-%d", number)})
	})
}

func array(jobs int) string { return fmt.Sprintf("--array=1-%d", jobs) }

// submitInBulk makes a job array, which is one record until its jobs start.
func (s *slurm) submitInBulk(jobs int) time.Duration {
	began := time.Now()
	require.NoError(s.t, s.sbatch([]string{"/bin/true"}, array(jobs)))
	return time.Since(began)
}

// settle has nothing to wait for: the controller queues a job before it answers.
func (s *slurm) settle() {}

func (s *slurm) waiting() int { return s.count("PENDING") }

func (s *slurm) run(jobs, slots int, command ...string) time.Duration {
	flags := []string{array(jobs)}
	if slots < manySlots {
		flags = append(flags, fmt.Sprintf("--exclude=node[%d-%d]", slots, manySlots-1))
	}
	before, began := s.count("COMPLETED"), time.Now()
	require.NoError(s.t, s.sbatch(command, flags...))
	took := awaitCount(s.t, began, jobs, func() int { return s.count("PENDING,RUNNING") })
	testbinary.Wait(s.t, "the last epilog", func() bool { return s.count("COMPLETING") == 0 })
	require.Equal(s.t, jobs, s.count("COMPLETED")-before, "jobs that are COMPLETED, which takes exit code 0")
	return took
}

// runArray is run, whose jobs are an array already.
func (s *slurm) runArray(tasks, slots int, command ...string) time.Duration {
	return s.run(tasks, slots, command...)
}
