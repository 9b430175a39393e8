package virtual

import (
	"cmp"
	"maps"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

// job is one allocation: what was ordered, and what has been committed about it.
type job struct {
	id                       string
	memoryMB, gpus           int64
	duration, limit, timeout time.Duration
	// shutdown is how long its handler takes, and grace is set if it is to be stopped by preemption.
	shutdown, grace time.Duration
	exit            int
	// retryOf names the job of which this is another try.
	retryOf  string
	artifact bool

	allocation           *allocator.Allocation
	orderedAt, stoppedAt time.Time
	status               *allocator.Status
	// outcomes counts its final statuses.
	outcomes int
}

// usher stands for the server: it keeps what is committed, and hands it over.
type usher struct {
	*World
	config  appmaster.Config
	latency func() time.Duration
	// onCommit, if set, runs after each commit.
	onCommit func(*allocator.Report)

	leader     *Leader
	epoch      uint64
	jobs       []*job
	byID       map[string]*job
	unfinished int
	checkpoint []byte
	recalled   map[string]*allocator.Status
	pool       *allocator.Node
	outage     string
	metrics    map[string]float64
	grants     []*sim.Container
}

func newUsher(cluster sim.Config) *usher {
	u := &usher{
		World:   NewWorld(cluster),
		latency: func() time.Duration { return time.Millisecond },
		byID:    map[string]*job{},
		metrics: map[string]float64{},
	}
	u.Cluster.OnGrant = func(c *sim.Container) { u.grants = append(u.grants, c) }
	u.config = appmaster.Config{
		Queue: sim.Queue, Heartbeat: time.Second, Brisk: 100 * time.Millisecond,
		MHzPerVcore: 1000, MinimumMB: cluster.MinimumMB, StepMB: cluster.MinimumMB,
		Prepare: func(a *allocator.Allocation) appmaster.Launch {
			j := u.byID[a.Id]
			context := sim.WithHandler(sim.Pretend(j.id, j.duration, j.exit), j.shutdown)
			if j.artifact {
				context.Resources = map[string]*protocol.LocalResource{"a": {}}
			}
			return appmaster.Launch{Task: "main", Context: context}
		},
	}
	return u
}

func (u *usher) Latency() time.Duration { return u.latency() }

func (u *usher) Commit(report *allocator.Report) {
	for _, status := range report.Statuses {
		j := u.byID[status.AllocationId]
		if j.status = status; status.State.Final() {
			j.outcomes++
			u.unfinished--
		}
	}
	if report.Checkpoint != nil {
		u.checkpoint = report.Checkpoint
	}
	if report.Capacity != nil {
		u.pool = report.Capacity.Nodes[0]
	}
	if report.Outage != nil {
		u.outage = *report.Outage
	}
	for _, metric := range report.Metrics {
		u.metrics[metric.Name] += metric.Value
	}
	if u.onCommit != nil {
		u.onCommit(report)
	}
}

func (u *usher) elect() {
	handover := &allocator.Handover{Fence: &allocator.Fence{Epoch: u.epoch}, Checkpoint: u.checkpoint}
	for _, j := range u.jobs {
		if j.outcomes == 0 {
			live := &allocator.LiveAllocation{Allocation: j.allocation, Status: j.status, Stop: !j.stoppedAt.IsZero()}
			if handover.Live = append(handover.Live, live); live.Stop {
				live.Grace = durationpb.New(j.grace)
			}
		}
	}
	var err error
	if u.leader, err = u.Elect(u.config, handover, maps.Clone(u.recalled), u); err != nil {
		panic(err)
	}
}

func (u *usher) start(jobs ...*job) {
	for _, j := range jobs {
		j.orderedAt = u.Now
		j.allocation = &allocator.Allocation{
			Id:        j.id,
			JobId:     cmp.Or(j.retryOf, j.id),
			Resources: &allocator.Resources{CpuMhz: 100, MemoryMb: cmp.Or(j.memoryMB, 1024), Devices: map[string]int64{"gpu": j.gpus}},
			TimeLimit: durationpb.New(j.limit),
			StartBy:   timestamppb.New(u.Now.Add(cmp.Or(j.timeout, 5*time.Minute))),
		}
		u.jobs, u.byID[j.id] = append(u.jobs, j), j
		u.unfinished++
	}
	u.leader.Tell(func(m *appmaster.Master) {
		for _, j := range jobs {
			m.Start(u.Now, j.allocation, u.config.Prepare(j.allocation))
		}
	})
}

func (u *usher) stop(j *job) {
	if j.outcomes == 0 && j.stoppedAt.IsZero() {
		j.stoppedAt = u.Now
		u.leader.Tell(func(m *appmaster.Master) { m.Stop(u.Now, j.id, j.grace) })
	}
}

func (u *usher) finished() bool { return u.unfinished <= 0 }

// idle is whether the cluster holds, runs and owes nothing.
func (u *usher) idle() bool {
	for _, c := range u.grants {
		if c.Held || c.Process == sim.Running {
			return false
		}
	}
	return u.Cluster.Wanted() == 0 && int(u.Cluster.KnownNodes) == len(u.Cluster.Nodes)
}
