package httpapi

import (
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// Nodes are not replicated state and have no index, so a blocking query sees their changes only when its wait is over.
var watchQueueConfigs = watchTable((*state.Header).GetQueuesIndex)

func (s *standings) listNodes(r *request) (any, error) {
	if _, err := r.read(watchQueueConfigs); err != nil {
		return nil, err
	}
	rows, err := s.server.Nodes(r.Context())
	if err != nil {
		return nil, err
	}
	// Two queues may share a node.
	token := func(n *nomad.Node) string { return n.ID + "." + n.NodePool }
	var nodes []*nomad.Node
	for _, row := range rows {
		if n := convert.Node(row); r.caller().HasQueue(row.Queue) && strings.HasPrefix(n.ID, r.param("prefix")) && token(n) >= r.param("next_token") {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *nomad.Node) int { return strings.Compare(token(a), token(b)) })
	return listing[*nomad.Node]{
		rows: slices.Values(nodes), token: token,
		entry:   func(n *nomad.Node) any { return convert.NodeStub(n, r.flag("resources")) },
		subject: func(n *nomad.Node) any { return n },
	}.page(r)
}

func (s *standings) readNamedNode(r *request, watch watch) (*state.View, []leader.Node, error) {
	view, err := r.read(watch)
	if err != nil {
		return nil, nil, err
	}
	rows, err := s.server.Nodes(r.Context())
	if err == nil {
		rows, err = r.namedNode(rows)
	}
	return view, rows, err
}

// namedNode returns the node's row in each of the token's queues that uses it. There is at least one.
func (r *request) namedNode(rows []leader.Node) (seen []leader.Node, err error) {
	err = notFound("node %.80q not found: give the whole ID of one that /v1/nodes lists", r.name)
	for _, row := range rows {
		if convert.NodeID(row.Queue, row.ID) != r.name {
			continue
		}
		if err = r.caller().CheckQueue(row.Queue); err == nil {
			seen = append(seen, row)
		}
	}
	if seen == nil {
		return nil, err
	}
	return seen, nil
}

func (s *standings) readNode(r *request) (any, error) {
	_, rows, err := s.readNamedNode(r, watchQueueConfigs)
	if err != nil {
		return nil, err
	}
	return convert.Node(rows[0]), nil
}

// nodeAllocations lists only the live ones: the rest are indexed by job alone.
func (s *standings) nodeAllocations(r *request) (any, error) {
	view, rows, err := s.readNamedNode(r, watchAllocations)
	if err != nil {
		return nil, err
	}
	onNode := func(yield func(*state.Allocation) bool) {
		for _, row := range rows {
			for a := range view.LiveAllocations(row.Queue) {
				if a.NodeId == row.ID && r.seesAllocation(view, a) && !yield(a) {
					return
				}
			}
		}
	}
	return listOf(onNode, r.specs(view).Allocation), nil
}

// listNodePools lists the queues, which jobs pick with node_pool.
func listNodePools(r *request) (any, error) {
	view, err := r.read(watchQueueConfigs)
	if err != nil {
		return nil, err
	}
	return listing[*state.Queue]{
		rows: view.Queues(),
		keep: func(row *state.Queue) bool {
			return r.caller().HasQueue(row.Config.Name) && strings.HasPrefix(row.Config.Name, r.param("prefix")) && row.Config.Name >= r.param("next_token")
		},
		token: func(row *state.Queue) string { return row.Config.Name },
		entry: func(row *state.Queue) any {
			return &nomad.NodePool{Name: row.Config.Name, Description: "A queue on allocator " + row.Config.Allocator.GetName(), ModifyIndex: row.ModifyIndex}
		},
	}.page(r)
}
