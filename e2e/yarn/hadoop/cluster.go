// Package hadoop runs a real ResourceManager and NodeManagers on loopback, for
// the end-to-end tests and for `make yarn-dev`. It needs a JDK and Maven.
package hadoop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/testkit/testbinary/freeport"
)

// Options shapes a cluster.
type Options struct {
	// Dir receives the configuration, the state and the logs.
	Dir string
	// Nodes is the number of NodeManagers, each with NodeMemoryMB.
	Nodes        int
	NodeMemoryMB int
	// NodeGPUs is how many GPUs each one declares, which is one more than a container may have.
	// With any, the scheduler counts them and vcores.
	NodeGPUs int
	// Properties are added to yarn-site.xml, and override what is there.
	Properties map[string]string
	// NodeProperties are added for the NodeManagers alone.
	NodeProperties map[string]string
	// SchedulerProperties are added to capacity-scheduler.xml.
	SchedulerProperties map[string]string
	// Standby adds a second ResourceManager, for [Cluster.FailOver].
	Standby bool
	// JavaFlags go to every daemon.
	JavaFlags []string
	// OwnHosts puts the second node on 127.0.0.2 and so on, since YARN blacklists by host. It needs Linux.
	OwnHosts bool
	// LevelDB is a folder of Java sources that adapt LevelDB to Hadoop's client jars.
	// With it, the NodeManagers recover their containers after a restart.
	LevelDB string
}

// Cluster is a running ResourceManager and its NodeManagers.
type Cluster struct {
	// ConfDir is what HADOOP_CONF_DIR would name.
	ConfDir string
	// ClientAddress, SchedulerAddress and WebAddress are the active ResourceManager's.
	ClientAddress    string
	SchedulerAddress string
	WebAddress       string

	options Options
	jars    string
	manager *daemon
	nodes   []*daemon
	// pair is nil without a standby.
	pair *pair
	// ports are held throughout, since a JVM takes seconds to listen.
	ports []io.Closer
}

// Start fetches Hadoop if need be, and returns once every node has registered.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	jars, err := fetchJars(ctx)
	if err != nil {
		return nil, err
	}
	c := &Cluster{ConfDir: filepath.Join(options.Dir, "conf"), options: options, jars: jars}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) reserveAddresses(n int) (addresses []string, err error) {
	for range n {
		port, reservation, err := freeport.Reserve()
		if err != nil {
			return nil, err
		}
		addresses, c.ports = append(addresses, fmt.Sprint("127.0.0.1:", port)), append(c.ports, reservation)
	}
	return addresses, nil
}

func (c *Cluster) start(ctx context.Context) error {
	addresses, err := c.reserveAddresses(managerPorts + nodePorts*c.options.Nodes)
	if err != nil {
		return err
	}
	c.ClientAddress, c.SchedulerAddress, c.WebAddress = addresses[0], addresses[1], addresses[2]
	shared := managerProperties(c.options, addresses[:managerPorts])
	startManagers := c.startManager
	if c.options.Standby {
		if c.pair, err = c.newPair(shared, addresses[:managerPorts]); err != nil {
			return err
		}
		startManagers = c.startPair
	}
	if err := writeConf(c.ConfDir, c.options, shared, c.options.Properties); err != nil {
		return err
	}
	if err := errors.Join(c.compileLevelDB(ctx), startManagers()); err != nil {
		return err
	}
	for i := range c.options.Nodes {
		dir, host := c.NodeDir(i), "127.0.0.1"
		if c.options.OwnHosts {
			host = fmt.Sprint("127.0.0.", i+1)
		}
		own := nodeProperties(dir, host, c.options, addresses[managerPorts+nodePorts*i:])
		if err := writeConf(dir, c.options, shared, own, c.options.Properties, c.options.NodeProperties); err != nil {
			return err
		}
		node, err := c.launchNode(i)
		if err != nil {
			return err
		}
		c.nodes = append(c.nodes, node)
	}
	if c.pair != nil {
		return c.promote(ctx, 0)
	}
	return c.awaitNodes(ctx)
}

func (c *Cluster) startManager() (err error) {
	c.manager, err = c.launch("resourcemanager.ResourceManager", c.ConfDir, filepath.Join(c.options.Dir, "resourcemanager.log"))
	return err
}

// RestartResourceManager kills the ResourceManager, calls meanwhile, starts
// another on the same state, and waits for the nodes to come back.
func (c *Cluster) RestartResourceManager(ctx context.Context, meanwhile func()) error {
	c.manager.end(syscall.SIGKILL)
	meanwhile()
	if err := c.startManager(); err != nil {
		return err
	}
	return c.awaitNodes(ctx)
}

// NodeDir holds a node's configuration, and its folders "local" and "logs". Nodes count from 0.
func (c *Cluster) NodeDir(i int) string { return filepath.Join(c.options.Dir, fmt.Sprint("node", i+1)) }

func (c *Cluster) launchNode(i int) (*daemon, error) {
	return c.launch("nodemanager.NodeManager", c.NodeDir(i), c.NodeDir(i)+".log")
}

// RestartNode kills a NodeManager, calls meanwhile, and starts another on the same state.
func (c *Cluster) RestartNode(i int, meanwhile func()) error {
	c.nodes[i].end(syscall.SIGKILL)
	meanwhile()
	node, err := c.launchNode(i)
	if err == nil {
		c.nodes[i] = node
	}
	return err
}

// Stop ends the daemons. A NodeManager that is asked to end kills its containers.
func (c *Cluster) Stop() {
	for _, node := range c.nodes {
		_ = node.process.Signal(syscall.SIGTERM)
	}
	for _, node := range c.nodes {
		node.end(syscall.SIGTERM)
	}
	if c.manager != nil {
		c.manager.end(syscall.SIGKILL)
	}
	if c.pair != nil {
		c.pair.stop()
	}
	for _, reservation := range c.ports {
		reservation.Close()
	}
}

// ProcessIDs lists the daemons, the ResourceManager first.
func (c *Cluster) ProcessIDs() []int {
	ids := []int{c.manager.process.Pid}
	for _, node := range c.nodes {
		ids = append(ids, node.process.Pid)
	}
	return ids
}

// Metric reads one of the ResourceManager's own counters.
func (c *Cluster) Metric(ctx context.Context, source, name string) (int, error) {
	var answer struct{ Beans []map[string]any }
	if err := c.get(ctx, "/jmx?qry=Hadoop:service=ResourceManager,name="+source, &answer); err != nil {
		return 0, err
	}
	for _, bean := range answer.Beans {
		if value, ok := bean[name].(float64); ok {
			return int(value), nil
		}
	}
	return 0, fmt.Errorf("the ResourceManager has no metric %s in %s", name, source)
}

// Log returns what the ResourceManager has logged.
func (c *Cluster) Log() (string, error) {
	log, err := os.ReadFile(c.manager.log)
	return string(log), err
}

func (c *Cluster) get(ctx context.Context, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.WebAddress+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

func (c *Cluster) awaitNodes(ctx context.Context) error {
	for {
		active, err := c.Metric(ctx, "ClusterMetrics", "NumActiveNMs")
		if err == nil && active == len(c.nodes) {
			return nil
		}
		for _, d := range append([]*daemon{c.manager}, c.nodes...) {
			select {
			case <-d.exited:
				return fmt.Errorf("a Hadoop daemon ended: see %s", d.log)
			default:
			}
		}
		if !ctxtime.Sleep(ctx, 250*time.Millisecond) {
			return fmt.Errorf("waiting for Hadoop, whose logs are in %s: %w", c.options.Dir, errors.Join(ctx.Err(), err))
		}
	}
}
