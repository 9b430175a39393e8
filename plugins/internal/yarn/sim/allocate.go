package sim

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// ask is how many containers are still to be granted under a request ID.
type ask struct {
	RequestID int64
	MB        int64
	Vcores    int32
	GPUs      int64 `json:",omitempty"`
	Count     int32
}

func (c *Cluster) handleAtScheduler(call protocol.Call) (proto.Message, error) {
	token := readToken(call.Token)
	a, key := c.application(int32(token[1])), token[2]
	valid := key == c.Key || key == c.Key-1 && c.Now.Before(c.OldKeyUntil)
	if token[0] != c.Born || a == nil || a.ended() || !valid {
		return nil, exception(protocol.InvalidToken, "The token is not found in AMRMTokenSecretManager.")
	}
	a.LastHeard = c.Now
	if request, ok := call.Request.(*protocol.AllocateRequest); ok {
		return c.allocate(a, request, key)
	}
	if !a.Registered {
		a.Host = call.Request.(*protocol.RegisterRequest).Host
	}
	return c.register(a), nil
}

// register leaves the asks as they are, and sends the tokens again.
func (c *Cluster) register(a *application) *protocol.RegisterResponse {
	a.State, a.Registered, a.Last = protocol.ApplicationReport_STATE_RUNNING, true, &protocol.AllocateResponse{}
	clear(a.Tokened)
	response := &protocol.RegisterResponse{
		Maximum: c.nodeSize(),
		Counted: []protocol.RegisterResponse_Counted{protocol.RegisterResponse_COUNTED_MEMORY},
	}
	if c.Config.CountsCPU {
		response.Counted = append(response.Counted, protocol.RegisterResponse_COUNTED_CPU)
	}
	for _, container := range c.heldBy(a) {
		response.Containers = append(response.Containers, c.describe(container))
		response.NodeTokens = c.appendNodeToken(response.NodeTokens, a, container.Node)
	}
	return response
}

func (c *Cluster) allocate(a *application, request *protocol.AllocateRequest, key int64) (proto.Message, error) {
	switch {
	case !a.Registered:
		return nil, exception(protocol.NotRegistered, "AM is not registered. AM should re-register.")
	case request.ResponseId+1 == a.Last.ResponseId:
		return a.Last, nil // Whatever the request holds.
	case request.ResponseId != a.Last.ResponseId:
		return nil, exception(protocol.OutOfStep, "Invalid responseId in AllocateRequest, expect responseId to be %d, but get %d",
			a.Last.ResponseId, request.ResponseId)
	}
	for _, asked := range request.Asks {
		if size := asked.GetSize(); size.GetMemoryMb() > c.Config.NodeMB || size.GetVcores() > c.Config.NodeVcores || size.GPUs() > c.Config.NodeGPUs {
			return nil, exception(protocol.InvalidAsk, "Requested resource=<memory:%d, vCores:%d> is greater than the maximum allowed allocation",
				size.GetMemoryMb(), size.GetVcores())
		}
	}

	// This request shows that the last response arrived, so the nodes may forget what it told.
	for _, status := range a.Last.Completed {
		if container := c.Containers[status.Id.Id]; container != nil && container.Process == Exited {
			c.forget(container)
		}
	}
	for _, id := range request.Releases {
		if container := c.Containers[id.Id]; container != nil && container.Held {
			c.complete(container, protocol.ExitAborted, released)
		} else if id.Id>>protocol.EpochShift < c.Epoch {
			a.Unwanted[id.Id] = true
		}
	}
	for _, asked := range request.Asks {
		c.store(a, asked)
	}
	a.TrackingURL = cmp.Or(request.TrackingUrl, a.TrackingURL)
	a.Blacklist = slices.DeleteFunc(slices.Concat(a.Blacklist, request.Blacklist.GetAdditions()), func(name string) bool {
		return slices.Contains(request.Blacklist.GetRemovals(), name)
	})
	c.Grant(c.grantsInCall)
	c.grantsInCall = 0
	c.wake()

	a.Last = c.pull(a)
	if key != c.Key {
		a.Last.Token = c.masterToken(a)
	}
	return a.Last, nil
}

// store replaces the count under the ask's ID, whatever has been granted under
// it and not yet pulled. This is why restating a count over-allocates.
func (c *Cluster) store(a *application, asked *protocol.Ask) {
	step := c.Config.MinimumMB
	stored := a.ask(asked.RequestId)
	stored.MB = min((max(asked.GetSize().GetMemoryMb(), 1)+step-1)/step*step, c.Config.NodeMB)
	stored.Vcores, stored.GPUs, stored.Count = max(asked.GetSize().GetVcores(), 1), asked.GetSize().GPUs(), asked.Count
	a.dropFilledAsks()
}

// ask finds or makes the ask with a request ID.
func (a *application) ask(id int64) *ask {
	i, found := slices.BinarySearchFunc(a.Asks, id, func(stored *ask, id int64) int { return cmp.Compare(stored.RequestID, id) })
	if !found {
		a.Asks = slices.Insert(a.Asks, i, &ask{RequestID: id})
	}
	return a.Asks[i]
}

func (a *application) dropFilledAsks() {
	a.Asks = slices.DeleteFunc(a.Asks, func(stored *ask) bool { return stored.Count <= 0 })
}

// pull hands over what has happened since the last response.
func (c *Cluster) pull(a *application) *protocol.AllocateResponse {
	response := &protocol.AllocateResponse{
		ResponseId: a.Last.ResponseId + 1,
		Completed:  a.Finished,
		Headroom:   &protocol.Resource{},
		NodeCount:  c.KnownNodes,
	}
	if a.Considered {
		response.Headroom = protocol.NewResource(c.FreeMB, int32(c.FreeVcores), c.FreeGPUs)
	}
	for _, id := range a.Unpulled {
		container := c.Containers[id]
		container.Expires = c.Now.Add(c.Config.Expiry)
		response.Granted = append(response.Granted, c.describe(container))
		response.NodeTokens = c.appendNodeToken(response.NodeTokens, a, container.Node)
	}
	for _, i := range a.UpdatedNodes {
		response.UpdatedNodes = append(response.UpdatedNodes, c.nodeReport(i))
	}
	a.Unpulled, a.Finished, a.UpdatedNodes = nil, nil, nil
	return response
}

// appendNodeToken sends each node's token once.
func (c *Cluster) appendNodeToken(tokens []*protocol.NodeToken, a *application, node int) []*protocol.NodeToken {
	if a.Tokened[node] {
		return tokens
	}
	a.Tokened[node] = true
	return append(tokens, &protocol.NodeToken{Node: nodeID(node), Token: newToken(c.Born, int64(a.ID), int64(node))})
}
