package appmaster

import (
	"slices"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// maxOpenAsks bounds the checkpoint, and the keys that YARN's scheduler walks.
const maxOpenAsks = 256

const tooOldMessage = "this Hadoop ignores allocation request IDs, without which usher cannot count its containers; it needs Hadoop 2.9 or later"

// planAsks says what to send so that, for each size, the ResourceManager owes
// as many containers as there are tasks waiting. It changes nothing.
//
// More are asked for under a new request ID. Fewer are had by cancelling whole
// asks: only the answer to that tells how many were granted meanwhile, so the
// remainder is asked for in a later heartbeat.
func (m *Master) planAsks() (asks []*protocol.Ask) {
	shortfall := make(map[size]int, len(m.lines))
	for _, line := range m.lines {
		shortfall[line.size] = line.tasks.Len()
	}
	for _, ask := range m.saved.Asks {
		shortfall[sizeOf(ask.Size)] -= int(ask.Owed)
	}

	id := m.saved.LastRequestId
	for _, line := range m.lines {
		if n := shortfall[line.size]; n > 0 && len(m.saved.Asks)+len(asks) < maxOpenAsks {
			id++
			asks = append(asks, protocol.NewAsk(id, line.size.resource(), int32(n)))
		}
	}
	for _, ask := range slices.Backward(m.saved.Asks) {
		if size := sizeOf(ask.Size); ask.Doubtful || shortfall[size] < 0 {
			shortfall[size] += int(ask.Owed)
			// The size is checked even here, and the maximum may have shrunk.
			asks = append(asks, protocol.NewAsk(ask.RequestId, &protocol.Resource{MemoryMb: 1, Vcores: 1}, 0))
		}
	}
	return asks
}

// openAsks records the new asks among those about to be sent.
func (m *Master) openAsks(asks []*protocol.Ask) {
	for _, ask := range asks {
		if ask.Count > 0 {
			m.saved.Asks = append(m.saved.Asks, &OpenAsk{RequestId: ask.RequestId, Size: ask.Size, Owed: ask.Count})
			m.saved.LastRequestId = ask.RequestId
			m.outbox.count(metricAsked, int(ask.Count))
		}
	}
}

// closeAsks forgets the asks that are filled, or whose cancellation was answered.
func (m *Master) closeAsks(sent []*protocol.Ask) {
	m.saved.Asks = slices.DeleteFunc(m.saved.Asks, func(open *OpenAsk) bool {
		cancels := func(ask *protocol.Ask) bool { return ask.RequestId == open.RequestId && ask.Count == 0 }
		return open.Owed == 0 && !open.Doubtful || slices.ContainsFunc(sent, cancels)
	})
}

// receive gives a granted container to the task that has waited longest for its size.
func (m *Master) receive(granted *protocol.Container) {
	if granted.RequestId <= 0 {
		m.tooOld = true
		m.setOutage(tooOldMessage)
		m.attendWaiting()
		return
	}
	id := granted.GetId().GetId()
	m.outbox.count(metricGranted, 1)
	ask := m.openAsk(granted)
	if ask.Owed == 0 {
		// Someone else asked for this: a leader that a restore has undone, say.
		ask.Doubtful = true
		m.outbox.count(metricExcess, 1)
		m.release(id)
		return
	}
	ask.Owed--
	if m.bound[id] != nil {
		return // The last leader committed this binding, but not the checkpoint.
	}
	t := m.firstWaiting(sizeOf(ask.Size))
	if t == nil {
		m.release(id) // The grant raced a stop.
		return
	}

	m.bind(t, &container{id: m.containerID(id), node: granted.Node.Address(), web: granted.NodeWebAddress, token: granted.Token})
	m.update(t, allocator.State_STATE_PENDING, "Starting in a YARN container")
	m.holdUntilCommitted(t)
}

// openAsk finds the ask that a container was granted under, or makes one that is owed nothing.
func (m *Master) openAsk(granted *protocol.Container) *OpenAsk {
	for _, ask := range m.saved.Asks {
		if ask.RequestId == granted.RequestId {
			return ask
		}
	}
	m.saved.Asks = append(m.saved.Asks, &OpenAsk{RequestId: granted.RequestId, Size: granted.Size})
	return m.saved.Asks[len(m.saved.Asks)-1]
}

// withdrawRefused withdraws as many tasks as a refused request asked for.
func (m *Master) withdrawRefused(asks []*protocol.Ask, err error) {
	for _, ask := range asks {
		for range ask.Count {
			if t := m.lastWaiting(sizeOf(ask.Size)); t != nil {
				m.finish(t, allocator.State_STATE_WITHDRAWN, "YARN refused to allocate the container: "+oneLine(err.Error()))
			}
		}
	}
}
