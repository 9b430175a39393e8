// Package diagnostics gathers what a maintainer needs from every server into
// one archive. Nothing that a job, a token or a plugin's block holds goes into it.
package diagnostics

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/version"
)

const (
	// patience is how long a server has to answer, beyond the time that it records.
	patience  = 15 * time.Second
	maxAnswer = 256 << 20
)

// Index is the archive's first file.
type Index struct {
	Time time.Time
	// Client is the version of the usher that made the archive.
	Client string
	// Servers names those that answered.
	Servers  []string
	Failures []Failure
}

// Failure is a file, or a server's whole folder, that the archive lacks.
type Failure struct{ File, Error string }

// Bundle is what was gathered.
type Bundle struct {
	Index

	mu    sync.Mutex
	files map[string][]byte
}

// Collect asks all servers at once, and records their profiles for duration.
// It fails only if it cannot learn who they are.
func Collect(ctx context.Context, config api.Config, duration time.Duration) (*Bundle, error) {
	given, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	defer given.Close()
	var cluster nomad.ServerMembers
	brief, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	if _, err := given.Nomad().Raw().Query("/v1/agent/members", &cluster, new(nomad.QueryOptions).WithContext(brief)); err != nil {
		return nil, err
	}

	b := &Bundle{Index: Index{Time: time.Now().UTC(), Client: version.Number}, files: map[string][]byte{}}
	var asking sync.WaitGroup
	asking.Go(func() { b.collectCluster(ctx, given) })
	for i, folder := range folders(cluster.Members) {
		// A lone server is the one that has just answered, even if that was through a tunnel.
		own := config
		if scheme, _, _ := strings.Cut(given.Address(), "://"); len(cluster.Members) > 1 {
			own.Address = scheme + "://" + cluster.Members[i].Tags["http_addr"]
		}
		asking.Go(func() {
			if err := b.collectServer(ctx, own, cluster.Members[i], folder, duration); err != nil {
				b.add(folder, nil, err)
			}
		})
	}
	asking.Wait()
	b.sort()
	return b, ctx.Err()
}

// folders gives each server its own, though names need not differ.
func folders(members []*nomad.AgentMember) (paths []string) {
	taken := map[string]bool{"": true, ".": true, "..": true}
	for i, member := range members {
		name := url.PathEscape(member.Name)
		if taken[name] {
			name = fmt.Sprintf("%s@%d", name, i+1)
		}
		taken[name] = true
		paths = append(paths, "servers/"+name+"/")
	}
	return paths
}

func (b *Bundle) collectServer(ctx context.Context, config api.Config, member *nomad.AgentMember, folder string, duration time.Duration) error {
	if member.Tags["http_addr"] == "" {
		return errors.New("the server that was asked has never heard from it, so its address is not known")
	}
	client, err := api.NewClient(config)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := identify(ctx, client, member); err != nil {
		return err
	}
	b.mu.Lock()
	b.Servers = append(b.Servers, member.Name)
	b.mu.Unlock()

	var asking sync.WaitGroup
	for file, path := range serverFiles(int(duration.Round(time.Second).Seconds())) {
		asking.Go(func() {
			data, err := get(ctx, client, path, duration+patience)
			b.add(folder+file, data, err)
		})
	}
	asking.Wait()
	return nil
}

// serverFiles says where each file in a server's folder comes from. With stale, a server needs no quorum.
func serverFiles(seconds int) map[string]string {
	return map[string]string{
		"self.json":      "/v1/agent/self",
		"members.json":   "/v1/agent/members",
		"health.json":    "/v1/agent/health",
		"raft.json":      "/v1/operator/raft/configuration?stale=true",
		"queues.json":    "/v1/queues?stale=true",
		"metrics.json":   "/v1/metrics",
		"goroutines.txt": "/v1/agent/pprof/goroutine?debug=2",
		"heap.prof":      "/v1/agent/pprof/heap",
		"cpu.prof":       fmt.Sprint("/v1/agent/pprof/profile?seconds=", seconds),
		"mutex.prof":     fmt.Sprint("/v1/agent/pprof/mutex?seconds=", seconds),
		"block.prof":     fmt.Sprint("/v1/agent/pprof/block?seconds=", seconds),
	}
}

// identify makes sure that an address leads to the server that goes by it, and not to a load balancer's choice.
func identify(ctx context.Context, client *api.Client, member *nomad.AgentMember) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var self nomad.AgentSelf
	if _, err := client.Nomad().Raw().Query("/v1/agent/self", &self, new(nomad.QueryOptions).WithContext(ctx)); err != nil {
		return fmt.Errorf("no answer from %s: %w", client.Address(), cause(err))
	}
	if self.Member.Tags["id"] != member.Tags["id"] {
		return fmt.Errorf("%s leads to another server, %q: check advertise in this one's config", client.Address(), self.Member.Name)
	}
	return nil
}

func get(ctx context.Context, client *api.Client, path string, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := client.Nomad().Raw().Response(path, new(nomad.QueryOptions).WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxAnswer+1))
	if len(data) > maxAnswer {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxAnswer>>20)
	}
	return data, err
}

// cause drops the advice to start a server, which does not fit one server of several.
func cause(err error) error {
	if unreachable, ok := errors.AsType[*api.UnreachableError](err); ok {
		return unreachable.Err
	} else if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it took too long")
	}
	return api.Cause(err)
}

func (b *Bundle) add(file string, data []byte, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.Failures = append(b.Failures, Failure{file, cause(err).Error()})
	} else {
		b.files[file] = data
	}
}
