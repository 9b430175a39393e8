//go:build e2e

package local_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

var (
	gpuSeed = flag.Uint64("seed", 1, "the seed of the GPU jobs and of the kills among them")
	gpuJobs = flag.Int("gpu-jobs", 48, "how many jobs TestNoCardIsWithTwoTasks runs")
)

const fourCards = `printf '0, GPU-a, T4, 15360\r\n1, GPU-b, T4, 15360\r\n2, GPU-c, A100, 40960\r\n3, GPU-d, A100, 40960\r\n'`

// gpuServer has a shell script for its nvidia-smi.
type gpuServer struct {
	*testbinary.Agent
	t *testing.T
}

func startWithCards(t *testing.T, script, config string) gpuServer {
	s := gpuServer{testbinary.NewAgent(t), t}
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "nvidia-smi"), []byte("#!/bin/sh\n"+script), 0o700))
	s.Configure(strings.ReplaceAll(config, "DIR", s.Dir))
	s.launch()
	return s
}

func (s gpuServer) launch() {
	cmd := testbinary.Command(s.Dir, "agent", "-config", s.ConfigFile)
	cmd.Env = append(cmd.Env, "PATH="+s.Dir+":"+os.Getenv("PATH"), "CUDA_VISIBLE_DEVICES=0,1,2,3")
	s.Process = testbinary.Start(s.t, cmd)
	s.WaitForLeader()
}

func (s gpuServer) lines(name string) []string {
	content, _ := os.ReadFile(filepath.Join(s.Dir, name))
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

func (s gpuServer) submit(id, queue, device string, count uint64, script string, constraints ...*nomad.Constraint) {
	task := &nomad.Task{Name: "main", Driver: "raw_exec", Resources: &nomad.Resources{CPU: new(100), MemoryMB: new(32)}, Config: map[string]any{
		"command": "/bin/bash", "args": []string{"-c", script, fmt.Sprint(count)}, "work_dir": s.Dir,
	}}
	if count > 0 {
		task.Resources.Devices = []*nomad.RequestedDevice{{Name: device, Count: &count, Constraints: constraints}}
	}
	_, _, err := s.client().Jobs().Register(&nomad.Job{
		ID: &id, Type: new("batch"), NodePool: &queue, TaskGroups: []*nomad.TaskGroup{{Name: new("group"), Tasks: []*nomad.Task{task}}},
	}, nil)
	require.NoError(s.t, err)
}

func (s gpuServer) client() *nomad.Client {
	client, err := nomad.NewClient(&nomad.Config{Address: s.Address()})
	require.NoError(s.t, err)
	return client
}

func TestTheDefaultQueueFindsCards(t *testing.T) {
	t.Parallel()
	s := startWithCards(t, "[ -e \"$0.mended\" ] || { echo 'driver mismatch'; exit 18; }\n"+fourCards, "")
	s.WaitFor(`[WARN]`)
	s.WaitFor(`driver mismatch`)
	require.Equal(t, "[]\n", s.MustRun("run", "-wait", "--", "sh", "-c", `echo "[$(printenv CUDA_VISIBLE_DEVICES || echo unset)]"`))

	s.submit("large", "default", "gpu", 2, "echo $CUDA_VISIBLE_DEVICES > large", nomad.NewConstraint("${device.attr.memory}", ">", "16 GiB"))
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "nvidia-smi.mended"), nil, 0o600))
	s.MustRun("job", "wait", "large")
	require.Equal(t, []string{"GPU-c,GPU-d"}, s.lines("large"))
}

// holdCards locks a file for each card, as long as any of its processes lives. One of those outlives a killed supervisor.
const holdCards = `
	cards=$(echo $CUDA_VISIBLE_DEVICES | tr , ' ')
	[ $(echo $cards | wc -w) = $0 ] || echo "$NOMAD_JOB_ID got [$cards]" >> faults
	for card in $cards; do
		exec {lock}>> $card
		flock -n $lock || echo "$NOMAD_JOB_ID shares $card" >> faults
	done
	setsid sleep 600 &
	echo $PPID >> starts
	until [ -e submitted ]; do sleep 0.05; done
	sleep 0.%d
	kill $!`

// The queues have folders of their own, so only the server's count keeps them apart. One finds its cards, and one lists them.
func TestNoCardIsWithTwoTasks(t *testing.T) {
	if _, err := exec.LookPath("flock"); err != nil || runtime.GOOS != "linux" {
		t.Skip("it needs Linux and flock")
	}
	t.Parallel()
	s := startWithCards(t, fourCards, `
queue "default" {
  allocator "local" { work_dir = "DIR/found" }
}
queue "listed" {
  allocator "local" {
    work_dir = "DIR/listed"
    device "nvidia/gpu" { ids = ["GPU-d", "GPU-a", "GPU-c"] }
  }
}`)
	random := rand.New(rand.NewPCG(*gpuSeed, 0))
	var jobs []string
	for i := range *gpuJobs {
		jobs = append(jobs, fmt.Sprint("job-", i))
		s.submit(jobs[i], []string{"default", "listed"}[random.IntN(2)], "gpu", []uint64{0, 1, 1, 1, 2}[random.IntN(5)], fmt.Sprintf(holdCards, 2+random.IntN(7)))
	}

	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "submitted"), nil, 0o600))

	servers, supervisors := 0, 0
	for next := 1; next < len(jobs); next += 2 + random.IntN(5) {
		testbinary.Wait(t, "more tasks to start", func() bool { return len(s.lines("starts")) >= next })
		victims := 1 + random.IntN(3)
		if starts := s.lines("starts"); victims&1 != 0 && s.killSupervisor(starts[len(starts)-1]) {
			supervisors++
		}
		if victims&2 != 0 {
			s.Kill()
			s.launch()
			servers++
		}
	}
	s.MustRun(append([]string{"job", "wait"}, jobs...)...)
	t.Logf("-seed %d: %d jobs started %d times, across %d kills of the server and %d of a supervisor", *gpuSeed, len(jobs), len(s.lines("starts")), servers, supervisors)
	require.Empty(t, s.lines("faults"))
	require.Positive(t, servers*supervisors)
	for _, job := range jobs {
		require.NotContains(t, s.MustRun("job", "status", "-json", job), "still with another task", "the supervisor had to refuse a grant")
	}
}

func (s gpuServer) killSupervisor(pid string) bool {
	command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	var id int
	_, _ = fmt.Sscan(pid, &id)
	return id > 1 && strings.HasPrefix(string(command), "usher-supervisor\x00"+s.Dir+"/") && syscall.Kill(id, syscall.SIGKILL) == nil
}
