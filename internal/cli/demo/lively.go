package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/ui"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/terminal"
)

//go:embed lively.hcl
var livelyQueue string

// The departments take turns at a rush. Each submits only while it has fewer
// waiting than its backlog, so the queue stays small however long it runs.
const (
	rushLength  = 45 * time.Second
	rushBacklog = 14
	calmBacklog = 4
)

// habit is the kind of work that a department brings.
type habit struct {
	department string
	names      []string
	// Its jobs take up to this many slots and seconds.
	slots, seconds int
}

var habits = []habit{
	{"research", []string{"train-ranker", "fold-proteins", "sweep-rates"}, 4, 20},
	{"analytics", []string{"rollup-events", "churn-report", "backfill-orders"}, 2, 14},
	{"media", []string{"render-scene", "transcode", "thumbnails"}, 3, 16},
	{"platform", []string{"build-images", "fuzz-parser", "scan-deps"}, 1, 8},
}

// pretend takes its seconds and its exit code as arguments.
const pretend = `i=0
while [ $i -lt $1 ]; do i=$((i + 1)); echo "step $i of $1 done"; sleep 1; done
[ $2 = 0 ] || echo "this job fails on purpose" >&2
exit $2`

// RunDashboard keeps a queue busy until ctx ends, which is no error. It leaves no file or process behind.
func RunDashboard(ctx context.Context, out io.Writer) (err error) {
	server, err := startServer(livelyQueue)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.close()) }()

	t, address := theatre{client: server.client, out: out}, server.client.Address()
	t.say("Four departments share one machine, and take turns at flooding it.\n")
	t.say("   %s\n", terminal.Bold.Of(address+ui.Path))
	t.say("The jobs are real processes, which only sleep. To join in from another terminal:\n")
	t.say("   export USHER_ADDR=%s\n   usher run -wait -- echo hello\n", address)
	t.say("%s", terminal.Faint.Of("Ctrl-C stops it all and cleans up."))
	if err := keepBusy(ctx, server.client); ctx.Err() == nil {
		return err
	}
	return nil
}

func keepBusy(ctx context.Context, client *api.Client) error {
	for began, number := time.Now(), 0; ; {
		tenants, err := client.QueueTenants(ctx, api.ListOptions{})
		if err != nil {
			return err
		}
		waiting := map[string]int{}
		for _, tenant := range tenants.Entries {
			waiting[tenant.Name] = tenant.Queued
		}
		// The first jobs come quickly, so that there is something to see at once.
		interval := time.Second
		if number < rushBacklog+len(habits)*calmBacklog {
			interval /= 10
		}
		for i, habit := range habits {
			backlog := calmBacklog
			if i == int(time.Since(began)/rushLength)%len(habits) {
				backlog = rushBacklog
			}
			if waiting[habit.department] >= backlog {
				continue
			}
			number++
			if _, _, err := client.Nomad().Jobs().Register(habit.job(number), new(nomad.WriteOptions).WithContext(ctx)); err != nil {
				return err
			}
		}
		if !ctxtime.Sleep(ctx, interval) {
			return nil
		}
	}
}

func (h habit) job(number int) *nomad.Job {
	seconds, exitCode := h.seconds/2+rand.N(h.seconds/2+1), "0"
	if number%17 == 0 {
		exitCode = "1"
	}
	id := fmt.Sprintf("%s-%d", h.names[rand.N(len(h.names))], number)
	size := 1 + rand.N(h.slots)
	job := newJob(id, h.department, size*slotMHz, size*slotMB*(1+rand.N(2)), "sh", "-c", pretend, "sh", strconv.Itoa(seconds), exitCode)
	if strings.HasPrefix(id, "train") || strings.HasPrefix(id, "render") {
		withGPUs(job, uint64(1+size/3))
	}
	// With time limits there are estimates and backfill.
	job.SetMeta("usher_time_limit", fmt.Sprintf("%ds", seconds+10))
	switch number % 7 {
	case 2:
		job.Priority = new(20)
	case 3, 5:
		job.SetMeta("class", "spare")
	case 6:
		job.TaskGroups[0].Count = new(3)
	}
	return job
}
