package hadoop

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"syscall"
	"time"

	"github.com/usher/usher/internal/lib/ctxtime"
)

// pair is two ResourceManagers on one store. They are switched by hand, since an election would need ZooKeeper.
type pair struct {
	addresses [2][]string
	daemons   [2]*daemon
	active    int
}

var managerIDs = [2]string{"rm1", "rm2"}

// newPair adds both to the properties that all share, and writes each one's own configuration.
func (c *Cluster) newPair(shared map[string]string, first []string) (*pair, error) {
	const manager = "yarn.resourcemanager."
	second, err := c.reserveAddresses(managerPorts)
	if err != nil {
		return nil, err
	}
	p := &pair{addresses: [2][]string{first, second}}
	shared[manager+"ha.enabled"], shared[manager+"ha.automatic-failover.enabled"] = "true", "false"
	shared[manager+"cluster-id"], shared[manager+"ha.rm-ids"] = "usher", managerIDs[0]+","+managerIDs[1]
	for port, key := range managerAddressKeys {
		delete(shared, manager+key)
		for i, id := range managerIDs {
			shared[manager+key+"."+id], shared[manager+"hostname."+id] = p.addresses[i][port], "127.0.0.1"
		}
	}
	for _, id := range managerIDs {
		if err := writeConf(filepath.Join(c.options.Dir, id), c.options, shared, c.options.Properties, map[string]string{manager + "ha.id": id}); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (c *Cluster) startPair() error {
	if err := c.startStandby(0); err != nil {
		return err
	}
	return c.startStandby(1)
}

func (c *Cluster) startStandby(i int) (err error) {
	dir := filepath.Join(c.options.Dir, managerIDs[i])
	c.pair.daemons[i], err = c.launch("resourcemanager.ResourceManager", dir, dir+".log")
	return err
}

// FailOver kills the active ResourceManager or has it step down, calls meanwhile, and
// makes the other active. It waits for the nodes to come back. The first is then the standby.
func (c *Cluster) FailOver(ctx context.Context, kill bool, meanwhile func()) error {
	old, err := c.pair.active, error(nil)
	if kill {
		c.manager.end(syscall.SIGKILL)
		err = c.startStandby(old)
	} else {
		err = c.administer(ctx, "-transitionToStandby", managerIDs[old])
	}
	if err != nil {
		return err
	}
	meanwhile()
	return c.promote(ctx, 1-old)
}

func (c *Cluster) promote(ctx context.Context, i int) error {
	addresses := c.pair.addresses[i]
	c.pair.active, c.manager = i, c.pair.daemons[i]
	c.ClientAddress, c.SchedulerAddress, c.WebAddress = addresses[0], addresses[1], addresses[2]
	if err := awaitListener(ctx, addresses[managerPorts-1]); err != nil {
		return fmt.Errorf("waiting for the admin port: see %s: %w", c.manager.log, err)
	}
	if err := c.administer(ctx, "-transitionToActive", "--forceactive", managerIDs[i]); err != nil {
		return err
	}
	return c.awaitNodes(ctx)
}

func awaitListener(ctx context.Context, address string) error {
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		}
		if !ctxtime.Sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

// administer runs `yarn rmadmin`.
func (c *Cluster) administer(ctx context.Context, args ...string) error {
	if output, err := c.java(ctx, "client.cli.RMAdminCLI", c.ConfDir, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("rmadmin %v: %w: %s", args, err, output)
	}
	return nil
}

func (p *pair) stop() {
	for _, d := range p.daemons {
		if d != nil {
			d.end(syscall.SIGKILL)
		}
	}
}
