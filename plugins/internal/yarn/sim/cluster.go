// Package sim simulates a YARN cluster: a ResourceManager that keeps its
// applications across restarts, and NodeManagers that run no process.
//
// A [Cluster] is plain data, and the time comes with each call. The same calls
// therefore always lead to the same state, which lets a [Journal] keep a
// cluster on disk, with no process of its own.
package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// Queue is the cluster's only queue.
const Queue = "default"

// Hardware is what cannot change in the life of a cluster.
type Hardware struct {
	Nodes      int
	NodeMB     int64
	NodeVcores int32
	NodeGPUs   int64 `json:",omitempty"`
	// OthersMB is what other applications hold of each node, for good.
	OthersMB int64 `json:",omitempty"`
	// MinimumMB is the smallest container, and the step to which sizes are rounded.
	MinimumMB int64
	// CountsCPU is whether vcores and GPUs limit what fits. Hadoop's default is no.
	CountsCPU bool
}

// Config describes a cluster.
type Config struct {
	Hardware
	Seed   uint64
	Faults Faults

	// The scheduler makes a pass GrantInterval after there is something to grant,
	// and grants up to GrantsPerPass containers, or all that fit if that is 0.
	GrantInterval time.Duration
	GrantsPerPass int
	// Scripted turns the passes off, in favour of calls to [Cluster.Grant].
	Scripted bool

	// Expiry is how long an ApplicationMaster may be silent, or a container
	// unstarted. It defaults to YARN's 10 minutes.
	Expiry time.Duration
	// KeyLife is how often the ApplicationMasters' tokens roll over. It defaults to a day.
	KeyLife time.Duration
}

// Cluster is the whole state of a simulated cluster. It is not safe for concurrent use.
type Cluster struct {
	Config Config
	Now    time.Time
	Dice   dice
	Agenda agenda

	// The ResourceManager.
	Born          int64
	Epoch         int64
	Down          bool
	Key           int64
	OldKeyUntil   time.Time
	LastID        int32
	Applications  []*application
	LastContainer int64
	PassDue       bool
	SweepDue      bool
	Cursor        int
	// KnownNodes counts the registered nodes, and the rest is their room.
	KnownNodes                   int32
	FreeMB, FreeVcores, FreeGPUs int64

	Nodes      []node
	Containers map[int64]*Container
	// Records has the exit codes that the last application to end had not yet collected.
	Records map[int64]int32 `json:",omitempty"`

	// OnGrant, if set, is shown each container as the scheduler places it.
	OnGrant func(*Container) `json:"-"`

	grantsInCall int
}

// New returns a cluster whose nodes have all registered.
func New(now time.Time, config Config) *Cluster {
	config.Expiry = cmp.Or(config.Expiry, 10*time.Minute)
	config.KeyLife = cmp.Or(config.KeyLife, 24*time.Hour)
	c := &Cluster{
		Config:     config,
		Now:        now,
		Dice:       dice(config.Seed),
		Born:       now.UnixMilli(),
		Nodes:      make([]node, config.Nodes),
		Containers: map[int64]*Container{},
	}
	for i := range c.Nodes {
		c.rejoin(i)
	}
	c.plan(config.KeyLife, rollKey, 0)
	c.SetFaults(config.Faults)
	return c
}

// Handle lets the time pass until now, and then answers a call.
func (c *Cluster) Handle(now time.Time, call protocol.Call) (proto.Message, error) {
	c.Advance(now)
	service, _, _ := call.Method()
	switch {
	case service == protocol.NodeService:
		return c.handleAtNode(call)
	case service == protocol.NodeWebService:
		return c.record(call)
	case c.Down:
		return nil, fmt.Errorf("%w to the simulated ResourceManager, which is restarting", protocol.ErrNotSent)
	case service == protocol.SchedulerService:
		return c.handleAtScheduler(call)
	default:
		return c.handleClient(call.Request)
	}
}

func exception(class, format string, args ...any) error {
	return &protocol.Exception{Class: class, Message: fmt.Sprintf(format, args...)}
}

// dice is a SplitMix64 generator, whose whole state is one number.
type dice uint64

func (d *dice) Uint64() uint64 {
	*d += 0x9e3779b97f4a7c15
	z := uint64(*d)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (d *dice) below(n int) int { return rand.New(d).IntN(n) }

func (d *dice) chance(p float64) bool { return p > 0 && rand.New(d).Float64() < p }

func (d *dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(rand.New(d).Int64N(int64(limit) + 1))
}
