package scheduler_test

import (
	"fmt"

	"github.com/anishathalye/porcupine"

	"github.com/usher/usher/state"
)

// request is what a client is asking for. It asks again until it has an answer.
type request struct {
	// command is nil for a read.
	command *state.Command
	// watched is set for the operations that go into the history.
	watched *jobOperation
	began   int64
}

// The history is of two jobs that are held, so that only clients change them.
type jobOperation struct {
	id, verb string
	priority int32
}

type jobValue struct {
	exists, stopped bool
	priority        int32
	version         uint64
}

var jobModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byJob := make([][]porcupine.Operation, 2)
		for _, operation := range history {
			at := operation.Input.(jobOperation).id[len("held")] - '0'
			byJob[at] = append(byJob[at], operation)
		}
		return byJob
	},
	Init: func() any { return jobValue{} },
	Step: func(before, input, output any) (bool, any) {
		job, operation := before.(jobValue), input.(jobOperation)
		switch operation.verb {
		case "register":
			if job.exists {
				job.version++
			}
			job.exists, job.stopped, job.priority = true, false, operation.priority
			return true, job
		case "stop":
			job.stopped = job.exists
			return output == job.exists, job
		}
		return output == job, job
	},
}

func (s *simulation) randomGroup() *state.Group {
	return &state.Group{
		Name: "main", Count: pick[int32](s.random, 1, 1, 2), CpuMhz: pick[int64](s.random, 1000, 1000, 2000),
		TimeLimitMs: pick(s.random, 0, minute, hour),
		Restart:     &state.RetryPolicy{Attempts: 1, DelayMs: second},
	}
}

func (s *simulation) newRequest() *request {
	s.requests++
	r := &request{began: s.steps}
	id, earlier := fmt.Sprint("job", s.requests), "nobody"
	if len(s.acknowledged) > 0 {
		earlier = s.acknowledged[max(0, len(s.acknowledged)-1-s.random.IntN(4))]
	}
	spec := specOf(fmt.Sprint("t", s.random.IntN(3)), 40+s.random.Int32N(20), s.randomGroup())
	spec.Gang, spec.Digests = s.random.IntN(5) == 0, []uint64{s.random.Uint64N(2)}
	watched := jobOperation{id: fmt.Sprint("held", s.random.IntN(2))}
	switch s.random.IntN(14) {
	case 0, 1, 2:
		r.command = register(id, spec)
	case 3:
		spec.Dependencies = []*state.Dependency{{JobId: earlier, AnyOutcome: s.random.IntN(2) == 0}}
		r.command = register(id, spec)
	case 4:
		r.command = register(earlier, spec)
	case 5:
		r.command = stop(earlier, false)
	case 6:
		r.command = &state.Command{Action: &state.Command_DispatchJob{DispatchJob: &state.DispatchJob{Namespace: state.DefaultNamespace, ParentId: "parent", Id: "parent/" + id}}}
	case 7, 8:
		watched.verb, watched.priority = "register", int32(s.requests)
		spec.Priority = watched.priority
		r.command, r.watched = register(watched.id, spec), &watched
		r.command.GetRegisterJob().Held = true
	case 9:
		watched.verb = "stop"
		r.command, r.watched = stop(watched.id, false), &watched
	default:
		watched.verb, r.watched = "read", &watched
	}
	if r.command != nil && s.without != requestIDs {
		r.command.RequestId = id
	}
	return r
}

func (s *simulation) clientStep(client int) {
	if s.clients[client] == nil {
		if s.healed {
			return
		}
		s.clients[client] = s.newRequest()
	}
	r, l := s.clients[client], pick(s.random, s.leaders...)
	answer := func(output any) {
		if s.clients[client] != r {
			return
		}
		s.clients[client] = nil
		if r.watched != nil {
			s.history = append(s.history, porcupine.Operation{ClientId: client, Input: *r.watched, Call: r.began, Output: output, Return: s.steps})
		}
	}
	s.send(func() {
		switch {
		case l.scheduler == nil:
		case r.command != nil:
			l.write(r, answer)
		case l.mine == s.term || s.without == verifiedReads:
			job := l.view().Job(state.DefaultNamespace, r.watched.id)
			answer(jobValue{job != nil, job.GetStopped(), job.GetPriority(), job.GetVersion()})
		}
	}, nil)
}

func (l *leader) write(r *request, answer func(output any)) {
	done := func(response any) {
		result, succeeded := response.(*state.Result)
		if response == nil {
			return
		}
		l.send(func() {
			if succeeded && r.watched == nil {
				l.acknowledged = append(l.acknowledged, result.JobId)
			}
			answer(succeeded)
		}, nil)
	}
	if registration := r.command.GetRegisterJob(); l.without == commitBeforeAck && registration != nil && registration.Spec.Dependencies == nil {
		done(&state.Result{JobId: registration.Id})
	}
	l.propose(&state.Command{RequestId: r.command.RequestId, Action: r.command.Action}, done)
}
