package nomad

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/internal/tracking"
)

// Nomad places each member of a gang alone. So every task has a template that waits for a variable,
// its job's gate, which is written once all the members have been placed.

const (
	// gatePrefix is where a job's tasks may read a variable with no policy.
	gatePrefix = "nomad/jobs/"
	gangPort   = "usher_gang"
)

// gang is guarded by session.mu.
type gang struct {
	// placed has the members that have their room.
	placed map[*tracker]bool
	open   bool
}

// joinGang gates a member's tasks, and has Nomad keep the gang's port for the first member.
func joinGang(group *api.TaskGroup, ref jobRef, place *allocator.Gang) {
	for _, task := range group.Tasks {
		task.Templates = append(task.Templates, &api.Template{
			DestPath: new("secrets/usher-gang"), ChangeMode: new("noop"), Once: new(true),
			EmbeddedTmpl: new(fmt.Sprintf("{{ with nomadVar %q }}{{ .released }}{{ end }}", gatePrefix+ref.id)),
		})
	}
	if place.Rank > 0 {
		return
	}
	if len(group.Networks) == 0 {
		group.Networks = []*api.NetworkResource{{}}
	}
	network := group.Networks[0]
	network.ReservedPorts = append(network.ReservedPorts, api.Port{Label: gangPort, Value: workload.GangPort(place)})
	// In a network of Docker's own, a port must be published to be reached.
	at := slices.IndexFunc(group.Tasks, func(task *api.Task) bool { return task.Lifecycle == nil })
	if at >= 0 && (network.Mode == "" || network.Mode == "host") {
		if task := group.Tasks[at]; task.Driver == "docker" && task.Config != nil && task.Config["network_mode"] != "host" {
			ports, _ := task.Config["ports"].([]any)
			task.Config["ports"] = append(ports, gangPort)
		}
	}
}

// gangAddress is that of the first member's node. An allocation that is in no gang needs none.
func (t *tracker) gangAddress() (address string, found bool) {
	place := t.allocation.GetGang()
	t.update(func(*news) {
		address = t.session.capacity.nodes[place.GetFirstNodeId()].GetAttributes()["attr.unique.network.ip-address"]
	})
	return address, place == nil || address != ""
}

// checkGang opens a member's gang once all are placed, or one has started under an earlier leader.
func (s *session) checkGang(t *tracker) {
	place, a := t.allocation.GetGang(), t.news.alloc
	if place == nil || a == nil {
		return
	}
	g := s.gangs[place.FirstAllocationId]
	if g == nil {
		g = &gang{placed: map[*tracker]bool{}}
		s.gangs[place.FirstAllocationId] = g
	}
	started := !a.startedAt().IsZero()
	if g.placed[t] = true; !started && (a.ended() || a.DesiredStatus != api.AllocDesiredStatusRun) {
		delete(g.placed, t)
	}
	if !g.open && (started || len(g.placed) == int(place.Size)) {
		g.open = true
		for member := range g.placed {
			tracking.Nudge(member.wake)
		}
	}
}

func (s *session) leaveGang(t *tracker) {
	id := t.allocation.GetGang().GetFirstAllocationId()
	if g := s.gangs[id]; g != nil {
		if delete(g.placed, t); len(g.placed) == 0 {
			delete(s.gangs, id)
		}
	}
}

// release writes a member's gate once its gang is open.
func (t *tracker) release(ctx context.Context) error {
	if t.allocation.GetGang() == nil || t.released || t.forsaken || t.sealed {
		return nil
	}
	open := false
	n := t.update(func(*news) {
		g := t.session.gangs[t.allocation.Gang.FirstAllocationId]
		open = g != nil && g.open
	})
	if !open || n.stop || !n.alloc.startedAt().IsZero() {
		return nil
	}
	engine, gate := t.session.engine, &api.Variable{Namespace: t.job.namespace, Path: gatePrefix + t.job.id, Items: api.VariableItems{"released": "true"}}
	err := engine.call(ctx, func(ctx context.Context) error {
		_, _, err := engine.client.Variables().Create(gate, t.job.write(ctx))
		return err
	})
	if t.released, t.forsaken = err == nil, statusOf(err) == http.StatusForbidden; t.forsaken {
		t.update(func(n *news) {
			n.obstacle = fmt.Sprintf("to start a gang, usher's token must be allowed to write Nomad's variables under %susher-*", gatePrefix)
		})
		return nil
	}
	return err
}

// listGates returns none if the token may not list them, and then it has written none.
func (s *session) listGates(ctx context.Context) map[jobRef]bool {
	gates := map[jobRef]bool{}
	variables, _, _ := list[api.VariableMetadata](ctx, s.engine, "/v1/vars", api.QueryOptions{Namespace: api.AllNamespacesNamespace, Prefix: gatePrefix + s.prefix})
	for _, variable := range variables {
		gates[jobRef{variable.Namespace, strings.TrimPrefix(variable.Path, gatePrefix)}] = true
	}
	return gates
}

func (e *engine) deleteGate(ctx context.Context, job jobRef) error {
	return e.call(ctx, func(ctx context.Context) error {
		_, err := e.client.Variables().Delete(gatePrefix+job.id, job.write(ctx))
		return err
	})
}
