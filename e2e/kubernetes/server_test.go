//go:build e2e && linux

package kubernetes

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// server is a real usher in front of the cluster.
type server struct {
	*testbinary.Agent
	t      testing.TB
	client *nomad.Client
}

// queue has more settings for the allocator's block, and for its own.
func (s *site) queue(name, allocator, more string) string {
	return fmt.Sprintf("queue %q {\ntenant_by = \"meta.team\"\nallocator \"kubernetes\" {\n%s}\n%s\n}\n", name, s.config(allocator), more)
}

func serverOf(t testing.TB, agent *testbinary.Agent) *server {
	client, err := nomad.NewClient(&nomad.Config{Address: agent.Address()})
	require.NoError(t, err)
	return &server{agent, t, client}
}

func startServer(t testing.TB, hcl string) *server { return serverOf(t, testbinary.StartAgent(t, hcl)) }

func newJob(id, team string, cpu int, task *nomad.Task) *nomad.Job {
	task.Resources = &nomad.Resources{CPU: &cpu, MemoryMB: new(32)}
	return &nomad.Job{
		ID: &id, Type: new(nomad.JobTypeBatch), Meta: map[string]string{"team": team},
		TaskGroups: []*nomad.TaskGroup{{Name: new("group"), Tasks: []*nomad.Task{task}}},
	}
}

// sleep is a task that a simulated node can run.
func sleep(seconds string) *nomad.Task {
	return &nomad.Task{Name: "main", Driver: "docker", Config: map[string]any{"image": image, "command": "sleep", "args": []string{seconds}}}
}

func (u *server) register(job *nomad.Job) {
	u.t.Helper()
	_, _, err := u.client.Jobs().Register(job, nil)
	require.NoError(u.t, err)
}

func (u *server) registerMany(count int, job func(i int) *nomad.Job) {
	u.t.Helper()
	var clients errgroup.Group
	clients.SetLimit(32)
	for i := range count {
		clients.Go(func() error {
			_, _, err := u.client.Jobs().Register(job(i), nil)
			return err
		})
	}
	require.NoError(u.t, clients.Wait())
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// awaitText runs a command until it prints a text.
func (u *server) awaitText(want string, args ...string) {
	u.t.Helper()
	var last string
	defer func() {
		if u.t.Failed() {
			u.t.Logf("usher %q last printed: %s", args, last)
		}
	}()
	testbinary.Wait(u.t, want, func() bool {
		last = oneLine(u.Run(args...).Stdout)
		return strings.Contains(last, want)
	})
}

// oneSlot has department A hold the only slot and queue 8 jobs, and then B queue 3. It returns
// the places, from 1, in which B's jobs start, and how long a job's turn took.
func oneSlot(t *testing.T, weights string, hold time.Duration) (places []int, turn time.Duration) {
	s := newSite(t)
	s.addNode(kubelet.Real, "cpu=1")
	u := startServer(t, s.queue("default", "", weights))
	job := func(id, script string) *nomad.Job {
		return newJob(id, id[:1], 1000, shell(fmt.Sprintf("echo $NOMAD_JOB_ID >> %s/starts; %s", s.notes, script)))
	}
	u.register(job("a-first", fmt.Sprintf("sleep %.1f; %s", hold.Seconds(), s.until("queued"))))
	s.await("starts", 1)
	for i := range 11 {
		u.register(job(fmt.Sprintf("%c-%d", "ab"[i/8], i), "true"))
	}
	require.Len(t, s.pods(), 1, "the backlog stays in usher")
	s.write("queued", "")
	began := time.Now()
	for place, id := range s.await("starts", 12) {
		if id[0] == 'b' {
			places = append(places, place)
		}
	}
	return places, time.Since(began) / 11
}

func TestTwoDepartments(t *testing.T) {
	t.Parallel()
	places, turn := oneSlot(t, "", 0)
	require.Equal(t, []int{9, 10, 11}, places)
	// B keeps its lead only while it has used less than A, however slow this machine is.
	places, _ = oneSlot(t, `weight "usage" { weight = 10 }`, max(4*time.Second, 12*turn))
	require.Equal(t, []int{1, 2, 3}, places)
}

func TestRunAndSubmitWithAnImage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "")
	u := startServer(t, s.queue("default", "", ""))
	result := u.Run("run", "-image", image, "-env", "WHO=$(HOME) $$", "-wait", "--", "sh", "-c", `echo "$WHO" "$0"; echo oops >&2; exit 3`, "${NOMAD_JOB_ID} $(PATH) $$")
	require.Equal(t, 3, result.ExitCode, result.Stderr)
	require.ElementsMatch(t, []string{"$(HOME) $$ ${NOMAD_JOB_ID} $(PATH) $$", "oops"}, strings.Split(strings.TrimSpace(result.Stdout), "\n"))

	s.write("train.sh", "#!/bin/sh\necho \"trained on $1 {{ epochs }}\"\n")
	id := strings.TrimSpace(u.MustRun("submit", "-image", image, "-wait", filepath.Join(s.notes, "train.sh"), "cats"))
	require.Equal(t, "trained on cats {{ epochs }}\n", u.MustRun("job", "logs", id))
	s.awaitNoPods()
}

func TestAJobspecKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "")
	wanted := s.addNode(kubelet.Real, "", func(node *corev1.Node) { node.Labels[corev1.LabelTopologyZone] = "west" })
	u := startServer(t, s.queue("default", `keep_finished = "1h"
pod_template = <<-EOF
  metadata:
    labels: { billing: research }
  spec:
    containers:
      - env: [{ name: SITE, value: lab }]
EOF`, ""))
	u.MustRun("job", "run", "testdata/report.nomad.hcl")
	child, _, err := u.client.Jobs().Dispatch("report", map[string]string{"day": "monday"}, []byte("payload-hunter2"), "", nil)
	require.NoError(t, err)
	require.Zero(t, u.Run("job", "wait", child.DispatchedJobID).ExitCode)
	require.Equal(t, "prepared payload-hunter2 day=monday env-hunter2 file-hunter2 lab 1000 no-token\n",
		u.MustRun("job", "logs", "-task", "Write Report", child.DispatchedJobID))

	pod := s.pods()[0]
	require.NotContains(t, pod.String(), "hunter2")
	require.Equal(t, []string{wanted, "research", "prepare"}, []string{pod.Spec.NodeName, pod.Labels["billing"], pod.Spec.InitContainers[0].Name})
	require.Equal(t, "250m 64Mi 128Mi", fmt.Sprint(
		pod.Spec.Containers[0].Resources.Requests.Cpu(), pod.Spec.Containers[0].Resources.Requests.Memory(), pod.Spec.Containers[0].Resources.Limits.Memory()))
	require.NotNil(t, pod.Spec.Affinity.NodeAffinity, "the scheduler bound it")
}

func TestWhatCannotBeExpressedIsRefusedByName(t *testing.T) {
	t.Parallel()
	u := startServer(t, `queue "default" {
  allocator "kubernetes" {
    kubeconfig = "/dev/null/none"
    namespace  = "jobs"
  }
}`)
	const docker = "driver = \"docker\"\n"
	const plain = docker + "config { image = \"a\" }\n"
	config := func(setting string) string { return docker + "config {\nimage = \"a\"\n" + setting + "\n}" }
	for task, want := range map[string]string{
		"driver = \"raw_exec\"\nconfig { command = \"a\" }": `cannot run driver "raw_exec"; it runs docker: change the driver, or pick another queue with node_pool; with usher run or usher submit, give -image`,
		docker:                                "needs image in the config",
		config("privileged = true"):           `allocator "kubernetes" of queue "default" does not allow "privileged", which config.privileged needs`,
		config(`cap_add = ["sys_admin"]`):     `does not allow "privileged"`,
		config(`volumes = ["/etc:/host"]`):    `does not allow "host_path"`,
		config(`network_mode = "host"`):       `does not allow "host_network"`,
		config(`dns_servers = ["127.0.0.1"]`): `does not support "config.dns_servers"`,
		plain + "identity { file = true }":    `does not support "identity"`,
		plain + `artifact { source = "a" }`:   `does not support "artifact"`,
		plain + `user = "ada"`:                `does not support "user.name"`,
		plain + `kill_signal = "SIGUSR1"`:     `does not support "kill_signal.other"`,
		plain + "}\ntask \"after\" {\n" + plain + `lifecycle { hook = "poststop" }`: `does not support "lifecycle.poststop"`,
	} {
		result := u.RunWithInput(fmt.Sprintf("job \"j\" {\ntype = \"batch\"\ngroup \"g\" {\ntask \"t\" {\n%s\n}\n}\n}", task), "job", "run", "-")
		require.NotZero(t, result.ExitCode, task)
		require.Contains(t, oneLine(result.Stderr), want)
	}
}

// The members meet as torchrun's do: the first listens, and the others connect.
const rendezvous = `
import os, socket, time
rank, size = int(os.environ["PET_NODE_RANK"]), int(os.environ["PET_NNODES"])
first = os.environ["PET_MASTER_ADDR"], int(os.environ["PET_MASTER_PORT"])
if rank == 0:
    listener = socket.create_server(first)
    print("met", sorted(int(listener.accept()[0].recv(8)) for _ in range(size - 1)))
for _ in range(600 if rank else 0):
    try:
        socket.create_connection(first).sendall(str(rank).encode())
        break
    except ConnectionRefusedError:
        time.sleep(0.05)
`

func TestGPUGang(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/usr/bin/python3"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	s := newSite(t)
	for range 2 {
		s.addNode(kubelet.Real, "nvidia.com/gpu=4")
	}
	u := startServer(t, s.queue("default", `keep_finished = "1h"`, ""))
	u.MustRun("run", "-name", "train", "-image", image, "-gang", "-count", "3", "-gpus", "4", "--", "python3", "-c", rendezvous)

	// No node is there for the third member, and an autoscaler can tell.
	testbinary.Wait(t, "the demand to show", func() bool {
		return slices.Contains(u.metrics(), `usher_demand_gpus{cores="1",device="gpu",gpus="4",memory_gb="1",queue="default"} 12`)
	})
	require.Empty(t, s.pods())
	s.addNode(kubelet.Real, "nvidia.com/gpu=4")
	require.Zero(t, u.Run("job", "wait", "train").ExitCode)
	require.Contains(t, u.MustRun("job", "logs", "-index", "0", "train"), "met [1, 2]")
	used := map[string]bool{}
	for _, pod := range s.pods() {
		used[pod.Spec.NodeName] = true
		require.Equal(t, amounts("nvidia.com/gpu=4")["nvidia.com/gpu"], pod.Spec.Containers[0].Resources.Limits["nvidia.com/gpu"])
	}
	require.Len(t, used, 3)
}

func TestPreemptionTakesBackAGuarantee(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "nvidia.com/gpu=2")
	u := startServer(t, s.queue("default", gates, `preemption {
  min_runtime = "0s"
  grace       = "20s"
}
tenant "b" {
  guarantee { gpu = 2 }
}`))
	withGPUs := func(job *nomad.Job) *nomad.Job {
		job.TaskGroups[0].Tasks[0].Resources.Devices = []*nomad.RequestedDevice{{Name: "gpu", Count: new(uint64(2))}}
		job.TaskGroups[0].RestartPolicy = &nomad.RestartPolicy{Attempts: new(0)}
		job.TaskGroups[0].ReschedulePolicy = &nomad.ReschedulePolicy{Attempts: new(0)}
		return job
	}
	// Saving takes longer than the kill_timeout, and less than the grace.
	borrower := shell(fmt.Sprintf(`cd %s; trap 'sleep 2; echo saved >> events; exit 0' USR1; echo "try with ${USHER_PREEMPTIONS:-no} preemptions" >> events
		[ -n "$USHER_PREEMPTIONS" ] || %s`, s.notes, s.until("never")))
	borrower.KillSignal, borrower.KillTimeout = "SIGUSR1", new(time.Second)
	u.register(withGPUs(newJob("borrower", "a", 100, borrower)))
	s.await("events", 1)
	u.register(withGPUs(newJob("owner", "b", 100, shell("echo owner >> "+s.notes+"/events"))))
	require.Zero(t, u.Run("job", "wait", "owner", "borrower").ExitCode, "a victim spends no attempt")
	require.Equal(t, []string{"try with no preemptions", "saved", "owner", "try with 1 preemptions"}, s.await("events", 4))
}

func (u *server) metrics() []string {
	response, err := http.Get(u.Address() + "/v1/metrics?format=prometheus")
	require.NoError(u.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(u.t, err)
	return strings.Split(string(text), "\n")
}
