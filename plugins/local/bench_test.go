package local

import (
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/usher/usher/plugins/allocator/conformance"
)

// BenchmarkTrue runs true through ten slots: bare, which is the floor, and
// through the plugin protocol and the supervisor.
func BenchmarkTrue(b *testing.B) {
	path, err := exec.LookPath("true")
	if err != nil {
		b.Fatal(err)
	}
	b.Run("bare", func(b *testing.B) {
		throughSlots(b, func() {
			if err := exec.Command(path).Run(); err != nil {
				b.Error(err)
			}
		})
	})
	b.Run("local", func(b *testing.B) {
		rig := conformance.NewRig(b, conformance.Engine{New: New})
		rig.Lead()
		throughSlots(b, func() {
			allocation := rig.Place(command(path))
			rig.Start(allocation)
			rig.Await(allocation.Id, succeeded)
		})
	})
}

func throughSlots(b *testing.B, task func()) {
	var started atomic.Int64
	var slots sync.WaitGroup
	b.ResetTimer()
	for range 10 {
		slots.Go(func() {
			for started.Add(1) <= int64(b.N) {
				task()
			}
		})
	}
	slots.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
}
