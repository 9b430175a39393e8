package local

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/local/internal/supervisor"
)

// discovery is how NVIDIA's cards are sought.
type discovery struct {
	find func() string
	// patience is how long nvidia-smi may take. It can need seconds to wake each card.
	patience time.Duration
	// headStart is how long the first capacity waits for it. Sent without the cards,
	// that would let other work take the room that was reserved for a GPU job.
	headStart time.Duration
	// After a fault the pauses double from retry. None is longer than interval.
	retry, interval time.Duration
}

var usualDiscovery = discovery{find: findNvidiaSMI, patience: 30 * time.Second, headStart: 5 * time.Second, retry: time.Second, interval: time.Minute}

const (
	faultAttribute = "attr.nvidia.error"
	faultMetric    = "gpu_discovery_failing"
)

// inventory adds the machine's devices to the node that the supervisor reports. The
// supervisor cannot run nvidia-smi itself, since it reaps every child as a task's.
type inventory struct {
	commit func(context.Context, *allocator.Report) error
	listed []*allocator.Device

	// mu is held while the node is reported, so that the latest word comes last.
	mu    sync.Mutex
	found []*allocator.Device
	fault string
	// bare is the supervisor's latest node. Its devices are those of tasks that the leader does not know of.
	bare *allocator.Node
	told *allocator.Node
}

// offerDevices returns a session whose node has its devices.
func (l *local) offerDevices(ctx context.Context, session allocator.Session) allocator.Session {
	v := &inventory{commit: session.Report, listed: l.config.listedDevices()}
	session.Report = v.report
	if !l.config.listsNvidia() {
		first, looked := context.WithTimeout(ctx, l.discovery.headStart)
		go v.watch(ctx, l.discovery, looked)
		<-first.Done()
	}
	return session
}

func (v *inventory) report(ctx context.Context, report *allocator.Report) error {
	if nodes := report.GetCapacity().GetNodes(); len(nodes) > 0 {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.bare = nodes[0]
		v.told = v.node()
		nodes[0], report.Metrics = v.told, append(report.Metrics, v.metric())
	}
	return v.commit(ctx, report)
}

func (v *inventory) node() *allocator.Node {
	node := proto.CloneOf(v.bare)
	node.Devices = nil
	for _, device := range slices.Concat(v.found, v.listed) {
		device = proto.CloneOf(device)
		for _, held := range v.bare.Devices {
			if supervisor.DeviceKind(held.Name) == supervisor.DeviceKind(device.Name) {
				device.Ids = slices.DeleteFunc(device.Ids, func(id string) bool { return slices.Contains(held.Ids, id) })
			}
		}
		if device.Count = int64(len(device.Ids)); device.Count > 0 {
			node.Devices = append(node.Devices, device)
		}
	}
	if v.fault != "" {
		node.Attributes[faultAttribute] = v.fault
	}
	return node
}

func (v *inventory) metric() *allocator.Metric {
	metric := &allocator.Metric{Name: faultMetric, Kind: allocator.Metric_KIND_GAUGE}
	if v.fault != "" {
		metric.Value = 1
	}
	return metric
}

// watch keeps looking, since a driver may be mended or a card fail. It calls looked after each look.
func (v *inventory) watch(ctx context.Context, d discovery, looked func()) {
	for retry := d.retry; ; {
		found, fault := v.look(ctx, d)
		v.set(ctx, found, fault)
		looked()
		pause := d.interval
		if fault == "" {
			retry = d.retry
		} else {
			pause, retry = retry, min(2*retry, d.interval)
		}
		if !ctxtime.Sleep(ctx, pause) {
			return
		}
	}
}

// look reports a hang as soon as it is one. A program that is stuck in the
// driver outlasts SIGKILL, and is waited for so that no more pile up behind it.
func (v *inventory) look(ctx context.Context, d discovery) (found []*allocator.Device, fault string) {
	program := d.find()
	if program == "" {
		return nil, ""
	}
	limited, cancel := context.WithTimeout(ctx, d.patience)
	defer cancel()
	done := make(chan error, 1)
	var answer []*allocator.Device
	go func() {
		var err error
		answer, err = queryNvidia(limited, program)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			fault = fmt.Sprintf("nvidia-smi %v", err)
		}
		return answer, fault
	case <-limited.Done():
		fault = fmt.Sprintf("nvidia-smi did not answer within %s", d.patience)
		v.set(ctx, nil, fault)
		<-done
		return nil, fault
	}
}

func (v *inventory) set(ctx context.Context, found []*allocator.Device, fault string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return
	case fault == v.fault:
	case fault == "":
		log.Print("[INFO] nvidia-smi works again")
	default:
		log.Printf("[WARN] %s. Cards that it does not list get no jobs, and other work goes on. "+
			"Mend the driver, or list the cards in a device %q block of the allocator", fault, nvidiaGPU)
	}
	v.found, v.fault = found, fault
	if v.bare == nil {
		return
	}
	report := &allocator.Report{Metrics: []*allocator.Metric{v.metric()}}
	if node := v.node(); !proto.Equal(node, v.told) {
		v.told, report.Capacity = node, &allocator.Capacity{Nodes: []*allocator.Node{node}}
	} else if fault == "" {
		return
	}
	_ = v.commit(ctx, report) // It fails only once the session is over.
}
