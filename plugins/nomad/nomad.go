// Package nomad is the allocator that runs each allocation as a job of its own
// on a Nomad cluster, pinned to the node that usher chose.
//
// The Nomad job is the allocation's claim: its ID derives from the allocation's,
// and it is registered only if it does not exist. Nomad is therefore the one
// record of what has started, and a new leader reads it back.
package nomad

import (
	"context"
	"sync/atomic"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
)

// Serve runs this process as the plugin.
func Serve() { allocator.Serve(New()) }

// New returns the Nomad allocator.
func New() allocator.Allocator { return new(nomad) }

type nomad struct {
	config  config
	session atomic.Pointer[session]
}

func (n *nomad) Configure(_ context.Context, block base.Config) (*allocator.Capabilities, error) {
	var err error
	if n.config, err = readConfig(block); err != nil {
		return nil, err
	}
	return &allocator.Capabilities{
		Drivers: n.config.Drivers, Features: []string{"*"}, Withheld: n.config.withheld, ChoosesNodes: true, Gangs: true, ReportsDevices: true,
	}, nil
}

func (n *nomad) Run(ctx context.Context, link allocator.Session) error {
	engine, err := n.config.connect()
	if err != nil {
		return err
	}
	s := newSession(n.config, engine, link)
	n.session.Store(s)
	return s.run(ctx)
}
