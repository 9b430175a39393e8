package httpapi

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// maxCompared bounds how far back a preview looks for jobs that would move.
const maxCompared = 5000

func (s *standings) previewWeights(r *request) (any, error) {
	size, err := r.frontSize()
	if err != nil {
		return nil, err
	}
	view, queue, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	proposed, err := r.reweigh(queue.Config)
	if err != nil {
		return nil, err
	}
	multipliers := map[string]float64{}
	for _, weight := range proposed.Weights {
		multipliers[weight.Name] = weight.Weight
	}
	depth := maxCompared
	if proto.Equal(proposed, queue.Config) {
		depth = size
	}
	moves, ranking, err := s.server.PreviewWeights(r.Context(), r.queue(), multipliers, depth)
	if err != nil {
		return nil, err
	}
	if ranking.Queue.Version != queue.Version {
		return nil, overloaded("the queue's config has just changed: ask again")
	}
	visible := r.visibleConfig(proposed)
	preview := &api.Preview{
		RankedAt: ranking.AsOf.UTC(), Ranked: ranking.Len(), Compared: min(ranking.Len(), maxCompared), Front: []api.PreviewedJob{}, Further: []api.PreviewedJob{},
		HCL: config.Stamp(view.Header().ClusterId, queue) + config.Render(visible), Redacted: visible != proposed,
	}
	entry := func(move scheduler.Move) api.PreviewedJob {
		return api.PreviewedJob{QueueJob: *r.listedJob(move.Standing), From: move.From, FromPriority: move.FromScore}
	}
	for i, move := range moves {
		moved := move.From != move.Position
		if moved {
			preview.Moved++
		}
		if i < size {
			preview.Front = append(preview.Front, entry(move))
		} else if moved && len(preview.Further) < size {
			preview.Further = append(preview.Further, entry(move))
		}
	}
	return preview, nil
}

// reweigh returns a copy of a config with the request's weight.NAME=NUMBER parameters in it.
func (r *request) reweigh(queue *state.QueueConfig) (*state.QueueConfig, error) {
	queue = proto.CloneOf(queue)
	for parameter := range r.query {
		name, isWeight := strings.CutPrefix(parameter, "weight.")
		if !isWeight {
			continue
		}
		at := slices.IndexFunc(queue.Weights, func(w *state.Weight) bool { return w.Name == name })
		if at < 0 {
			return nil, invalid(`queue %q has no weight %.80q: "usher queue show" lists them, and "usher queue apply -dry-run" tries a new one`, queue.Name, name)
		}
		multiplier, err := strconv.ParseFloat(r.param(parameter), 64)
		if err != nil || math.IsNaN(multiplier) {
			return nil, invalid("%s must be a number such as 2.5, not %.40q", parameter, r.param(parameter))
		}
		queue.Weights[at].Weight = multiplier
	}
	var sum float64
	for _, weight := range queue.Weights {
		sum += math.Abs(weight.Weight)
	}
	if sum > config.MaxWeightSum {
		return nil, invalid("the weights' absolute values add up to more than %d: scale them all down", config.MaxWeightSum)
	}
	return queue, nil
}
