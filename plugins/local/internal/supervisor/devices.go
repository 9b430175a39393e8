package supervisor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// The variables by which NVIDIA's, AMD's and Intel's libraries choose their cards.
const (
	CUDAVariable      = "CUDA_VISIBLE_DEVICES"
	ROCmVariable      = "ROCR_VISIBLE_DEVICES"
	LevelZeroVariable = "ZE_AFFINITY_MASK"
)

// DeviceKind is a device's name without its model.
func DeviceKind(name string) string {
	parts := strings.SplitN(name, "/", 3)
	return strings.Join(parts[:min(len(parts), 2)], "/")
}

// deviceEnv has the variables that show a task its own devices and no others.
func deviceEnv(variables map[string]string, grants []*allocator.DeviceGrant, task string) map[string]string {
	ids := map[string][]string{}
	for _, grant := range grants {
		if grant.Task == task {
			variable := variables[DeviceKind(grant.Name)]
			ids[variable] = append(ids[variable], grant.Ids...)
		}
	}
	env := map[string]string{}
	for _, variable := range variables {
		env[variable] = strings.Join(ids[variable], ",")
	}
	if mask, set := env[LevelZeroVariable]; set && mask == "" {
		env[LevelZeroVariable] = "9999" // An empty mask means every card, and an index that none has is passed over.
	}
	if cards := ids[ROCmVariable]; len(cards) > 0 {
		// HIP chooses again among those, and would else go by CUDA's variable.
		indexes := make([]string, len(cards))
		for i := range cards {
			indexes[i] = strconv.Itoa(i)
		}
		env["HIP_VISIBLE_DEVICES"] = strings.Join(indexes, ",")
	}
	if slices.ContainsFunc(ids[CUDAVariable], func(id string) bool { return strings.Trim(id, "0123456789") == "" }) {
		env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID" // So that an index means what it does to nvidia-smi.
	}
	return env
}

// lockDevices guards against the tasks that the leader cannot count: those from
// before a restore, or of another cluster. If it fails, it holds nothing.
func (s *supervisor) lockDevices(grants []*allocator.DeviceGrant) (unlock func(), err error) {
	held := map[string]func(){}
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	for _, grant := range grants {
		for _, id := range grant.Ids {
			name := DeviceKind(grant.Name) + " " + id
			if held[name] != nil {
				continue
			}
			release, free := s.dir.LockDevice(name)
			if !free {
				unlock()
				return func() {}, fmt.Errorf("device %s is still with another task", name)
			}
			held[name] = release
		}
	}
	return unlock, nil
}

// takeDevices also records them, so that the next supervisor knows to wait for their processes.
func (g *group) takeDevices() (err error) {
	grants := g.allocation.GetDevices()
	if len(grants) == 0 {
		return nil
	}
	for _, grant := range grants {
		if g.settings.DeviceVariables[DeviceKind(grant.Name)] == "" || int64(len(grant.Ids)) != grant.Count {
			return fmt.Errorf("this queue no longer has device %q", grant.Name)
		}
	}
	if g.unlockDevices, err = g.supervisor.lockDevices(grants); err != nil {
		return err
	}
	return g.claim.Save(workdir.Record{Status: g.status(allocator.State_STATE_PENDING), Devices: grants})
}

// drain holds an abandoned allocation's outcome back until its killed processes have let go of
// their devices, since the outcome frees those for the next task. It needs s.mu.
func (s *supervisor) drain(claim *workdir.Claim, record workdir.Record, dying proc.Dying, outcome *allocator.Status) {
	unlock, _ := s.lockDevices(record.Devices)
	held := &holding{devices: record.Devices, status: record.Status, stop: func(*durationpb.Duration) {}}
	s.held[claim.Name()] = held
	go func() {
		dying.Wait()
		unlock()
		s.end(claim, held, outcome)
	}()
}
