package pluginhost

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/usher/usher/internal/leader/pluginhost/rogue"
)

func TestMain(m *testing.M) {
	builtins["weight-bench"] = serveBenchWeight
	builtins["allocator-stub"] = serveStubAllocator
	ServeBuiltin()
	rogue.Serve()
	if dir := os.Getenv("DOOMED_HOST_DIR"); dir != "" {
		runDoomedHost(dir)
	}
	os.Exit(m.Run())
}

// runDoomedHost prints its plugin's process ID, and waits to be killed.
func runDoomedHost(dir string) {
	h := New(Options{Dir: dir, StartTimeout: time.Minute})
	if err := h.StartWeight(WeightSpec{Name: "rogue"}).Ready(context.Background()); err != nil {
		panic(err)
	}
	fmt.Println(h.Status()[0].PID)
	time.Sleep(time.Minute)
	os.Exit(1)
}
