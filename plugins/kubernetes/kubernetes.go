// Package kubernetes is the allocator that runs each allocation as a bare pod, which the
// cluster's scheduler binds to the node that usher chose.
//
// An allocation's claim is a Secret, created before the pod and kept after it. It holds the tasks'
// variables and files, and a key without which the kubelet starts no container. Only the leader
// that created the claim creates the pod. To close a claim is to take its data out, so that a pod
// which arrives late cannot start. In the end it holds the outcome and the last of the output.
package kubernetes

import (
	"context"
	"sync/atomic"

	"k8s.io/klog/v2"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/ctxtime"
)

// Serve runs this process as the plugin.
func Serve() {
	klog.SetLogger(klog.Logger{}) // What client-go would log is reported as an outage.
	allocator.Serve(New())
}

// New returns the Kubernetes allocator.
func New() allocator.Allocator { return new(kubernetes) }

type kubernetes struct {
	config  *config
	session atomic.Pointer[session]
}

func (k *kubernetes) Configure(_ context.Context, block base.Config) (*allocator.Capabilities, error) {
	var err error
	if k.config, err = readConfig(block); err != nil {
		return nil, err
	}
	has := &allocator.Capabilities{
		Drivers: []string{"docker"}, ChoosesNodes: true, Gangs: true, ReportsDevices: true,
		DriverSettings: map[string]*allocator.DriverSettings{"docker": {Required: dockerKeys[:1], Optional: dockerKeys[1:]}},
		Features: []string{
			"multiple_tasks", "lifecycle", "leader", "kill_signal", "kill_timeout", "memory_max", "template",
			"cores", "device", "device.model", "device.constraint",
		},
		// The kubelet would start a sidecar again when it exits.
		Lacks:    []string{"lifecycle.poststart", "lifecycle.poststop", "lifecycle.sidecar", "user.name"},
		Withheld: k.config.withheld,
	}
	if !fixesUser(k.config.template) {
		has.Features = append(has.Features, "user")
	}
	if !k.config.hasGate(gateStopSignals) {
		has.Lacks = append(has.Lacks, "kill_signal.other")
	}
	return has, nil
}

func (k *kubernetes) Run(ctx context.Context, link allocator.Session) error {
	cluster, err := connect(k.config)
	for outage := ""; err != nil; cluster, err = connect(k.config) {
		if outage != err.Error() {
			outage = err.Error()
			if err := link.Report(ctx, &allocator.Report{Outage: new(outage)}); err != nil {
				return err
			}
		}
		if !ctxtime.Sleep(ctx, recheckInterval) {
			return ctx.Err()
		}
	}
	defer cluster.close()
	s := newSession(k.config, cluster, link)
	k.session.Store(s)
	return s.run(ctx)
}
