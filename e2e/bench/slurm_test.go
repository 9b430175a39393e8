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
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testbinary"
)

const slurmCPUs = manySlots

// slurmSettings follow Slurm's guide to high throughput: first come first
// served, with no backfill, accounting or authentication, and few logs.
const slurmSettings = `
ClusterName=bench SlurmctldHost={host}(127.0.0.1) CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root AuthType=auth/none CredType=cred/none MailProg=/bin/true MpiDefault=none
StateSaveLocation={dir}/state SlurmdSpoolDir={dir}/spool SlurmctldPidFile={dir}/slurmctld.pid SlurmdPidFile={dir}/slurmd.pid
SlurmctldLogFile={dir}/slurmctld.log SlurmdLogFile={dir}/slurmd.log SlurmctldDebug=error SlurmdDebug=error
ProctrackType=proctrack/pgid TaskPlugin=task/none SlurmdParameters=config_overrides ReturnToService=2
JobAcctGatherType=jobacct_gather/none AccountingStorageType=accounting_storage/none JobCompType=jobcomp/none
SelectType=select/cons_tres SelectTypeParameters=CR_CPU SchedulerType=sched/builtin PriorityType=priority/basic
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MaxJobCount=2000000 MaxArraySize=1000001 MessageTimeout=60
`

// slurm is a controller and a node. They trust anyone, so they have a network of their own.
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
	config := strings.Join(slices.Sorted(maps.Values(settings)), "\n") + fmt.Sprintf(
		"\nNodeName=node NodeHostname=%s NodeAddr=127.0.0.1 CPUs=%d\nPartitionName=batch Nodes=node Default=YES State=UP\n", host, slurmCPUs)
	require.NoError(t, errors.Join(
		os.WriteFile(filepath.Join(s.dir, "slurm.conf"), []byte(config), 0o600),
		os.Mkdir(filepath.Join(s.dir, "state"), 0o700), os.Mkdir(filepath.Join(s.dir, "spool"), 0o700)))
	return s
}

func startSlurm(t testing.TB) system {
	s := newSlurm(t)
	s.mustCall("ip", "link", "set", "lo", "up")
	// With one address alone, Slurm cannot resolve "127.0.0.1".
	s.mustCall("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
	s.launch("slurmctld", "-D")
	testbinary.Wait(t, "Slurm's controller", func() bool {
		_, err := s.call("scontrol", "ping")
		return err == nil
	})
	s.launch("slurmd", "-D", "-N", "node")
	testbinary.Wait(t, "Slurm's node", func() bool { return s.mustCall("sinfo", "--noheader", "--format=%T") == "idle\n" })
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

func (s *slurm) sbatch(slots int, command []string, flags ...string) error {
	_, err := s.call("sbatch", append(flags, "--output=/dev/null", "--cpus-per-task="+strconv.Itoa(slurmCPUs/slots),
		"--wrap=exec '"+strings.Join(command, "' '")+"'")...)
	return err
}

// count counts the jobs in some states, and each job of an array.
func (s *slurm) count(states string) int {
	return strings.Count(s.mustCall("squeue", "--noheader", "--array", "--format=%i", "--states="+states), "\n")
}

func (s *slurm) pids() []int { return s.daemons }

func (s *slurm) fill() {
	require.NoError(s.t, s.sbatch(1, []string{"/bin/sleep", "3600"}))
	testbinary.Wait(s.t, "the node to be full", func() bool { return s.count("RUNNING") == 1 })
}

func (s *slurm) submit(jobs, clients int) time.Duration {
	return share(s.t, jobs, clients, func(_, number int) error {
		return s.sbatch(manySlots, []string{"/bin/true", fmt.Sprintf("--input=part-%d", number)})
	})
}

func array(jobs int) string { return fmt.Sprintf("--array=1-%d", jobs) }

// submitInBulk makes a job array, which is one record until its jobs start.
func (s *slurm) submitInBulk(jobs int) time.Duration {
	began := time.Now()
	require.NoError(s.t, s.sbatch(manySlots, []string{"/bin/true"}, array(jobs)))
	return time.Since(began)
}

func (s *slurm) waiting() int { return s.count("PENDING") }

func (s *slurm) run(jobs, slots int, command ...string) time.Duration {
	began := time.Now()
	require.NoError(s.t, s.sbatch(slots, command, array(jobs)))
	took := awaitCount(s.t, began, jobs, func() int { return s.count("PENDING,RUNNING") })
	// A job is COMPLETED only if it exited with 0.
	testbinary.Wait(s.t, "every job to be COMPLETED", func() bool { return s.count("COMPLETED") == jobs })
	return took
}
