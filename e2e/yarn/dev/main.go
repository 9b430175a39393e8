// Command dev runs a small Hadoop YARN cluster on loopback until it is interrupted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/usher/usher/e2e/yarn/hadoop"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "usher-yarn-")
	if err != nil {
		return err
	}

	fmt.Println("Starting a ResourceManager and two NodeManagers. The first run fetches 100 MB with Maven.")
	cluster, err := hadoop.Start(ctx, hadoop.Options{Dir: dir, Nodes: 2, NodeMemoryMB: 4096})
	if err != nil {
		return err // The folder stays, for the sake of its logs.
	}
	defer os.RemoveAll(dir)
	defer cluster.Stop()

	config := filepath.Join(dir, "usher.hcl")
	queue := fmt.Appendf(nil, "queue \"default\" {\n  allocator \"yarn\" { hadoop_conf_dir = %q }\n}\n", cluster.ConfDir)
	if err := os.WriteFile(config, queue, 0o600); err != nil {
		return err
	}
	fmt.Printf(`
YARN is up, with its web pages at http://%s. In another terminal:

  usher agent -dev -config %s
  usher job run examples/yarn/hello.nomad.hcl

Press Ctrl-C to stop it.
`, cluster.WebAddress, config)
	<-ctx.Done()
	return nil
}
