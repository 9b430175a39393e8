//go:build e2e

package ui

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

var manyJobs = flag.Int("jobs", 1_000_000, "how many jobs wait in the benchmark's long queue")

const longConfig = `queue "default" {
  tenant_by = "meta.team"
  allocator "local" {
    cpu    = 100
    memory = 100
  }
  weight "age" { weight = 10 }
  weight "usage" { weight = 10 }
  weight "size" { weight = 10 }
}`

// longQueue is a lone server whose one slot is taken, and a parent to fill its queue with.
type longQueue struct {
	*testbinary.Agent
	t      testing.TB
	client *api.Client
}

func startLongQueue(t testing.TB) longQueue {
	q := longQueue{t: t, Agent: testbinary.StartAgent(t, longConfig)}
	q.client = must(api.NewClient(api.Config{Address: q.Address()}))
	t.Cleanup(q.client.Close)
	submit(t, q.client, job("occupant", "team-0", 100, "exec sleep 3600"))
	testbinary.Wait(t, "the occupant to start", func() bool { return must(q.client.Explain(t.Context(), "occupant")).Placement != nil })
	parent := job("sweep", "team-0", 100, "true")
	parent.ParameterizedJob = &nomad.ParameterizedJobConfig{MetaOptional: []string{"team"}}
	submit(t, q.client, parent)
	return q
}

// add queues jobs of 20 tenants, and returns the ID of the last of team-0's, which has all the usage.
func (q longQueue) add(count int) (last string) {
	for ; count > 0; count -= 10_000 {
		batch := make([]api.Dispatch, min(count, 10_000))
		for i := range batch {
			batch[i].Meta = map[string]string{"team": fmt.Sprint("team-", (len(batch)-1-i)%20)}
		}
		results := must(q.client.DispatchBatch(q.t.Context(), "sweep", batch))
		last = results[len(results)-1].DispatchedJobID
	}
	return last
}

func TestPagesFollowTheDepthsOfALongQueue(t *testing.T) {
	t.Parallel()
	q, b := startLongQueue(t), newBrowser(t)
	last := q.add(6000)

	b.open(q.Address(), "/ui/")
	b.see("footer", "Positions 1 to 50 of 6,000")
	b.press("]")
	b.see("footer", "Positions 51 to 100 of 6,000")
	b.inspect("long")
	listed := b.texts(jobNames)
	b.click("td button", "Hold")
	b.until("the held job to leave the page", func() bool { return !slices.Contains(b.texts(jobNames), listed[0]) })
	must(q.client.Hold(t.Context(), listed[9]))
	b.until("one that another held to leave it", func() bool { return !slices.Contains(b.texts(jobNames), listed[9]) })

	b.open(q.Address(), "/ui/jobs/"+url.PathEscape(last))
	b.see(".stat", "Position5,998") // The two that are held come after it.

	b.open(q.Address(), "/ui/weights?weight.usage=-10")
	b.see("footer", "ranked all 6,000 waiting jobs")
	b.see("tbody tr:first-child", "▲ 5,698team-0")
	must(q.client.ApplyQueues(t.Context(), api.ApplyRequest{HCL: strings.Replace(longConfig, "tenant_by", "half_life = \"7h\"\ntenant_by", 1)}))
	b.see("#hcl", `"7h"`)

	b.open(q.Address(), "/ui/jobs/sweep")
	b.see(".heading", "of its children 6000 wait")
	b.click(".facts a", "List them")
	b.see(jobNames, "sweep/dispatch-")
	b.inspect("children")

	// Jobs that cannot start are in no tree, so only a sort could list them.
	must(q.client.ApplyQueues(t.Context(), api.ApplyRequest{HCL: strings.Replace(longConfig, "cpu    = 100", "cpu    = 50", 1)}))
	sorts := b.asked("/v1/queue/jobs")
	b.press("gq")
	b.see(".empty", "None of 6,000 jobs can start now")
	assert.Equal(t, sorts, b.asked("/v1/queue/jobs"))
	b.click(".empty a", "List them")
	b.see("tbody tr", "set aside")
}

// It runs alone, since filling the queue is heavy.
func TestWhatSortsALongQueueIsLoadedLessOftenAsItGrows(t *testing.T) {
	q, b := startLongQueue(t), newBrowser(t)
	last := q.add(200_000)
	for path, route := range map[string]string{
		"?from=51": "/v1/queue/jobs", "jobs/" + url.PathEscape(last): "/explain", "weights": "/v1/queue/preview", "search?q=sweep": "/v1/jobs?",
	} {
		b.open(q.Address(), "/ui/"+path)
		b.see(".notice", "so it is loaded every")
		before, began := b.asked(route), time.Now()
		b.awaitPolls()
		// One more is for an order that was shared from before the page opened.
		assert.LessOrEqual(t, b.asked(route)-before, int(time.Since(began)/(10*time.Second))+strings.Count(path, "from"), route)
	}
}

func TestTheFinishedListIsReadAgainOnlyWhenItHasNews(t *testing.T) {
	t.Parallel()
	q, b := startLongQueue(t), newBrowser(t)
	finish := func(id, team string) {
		submit(t, q.client, job(id, team, 100, "true"))
		_, _, err := q.client.Nomad().Jobs().Deregister(id, false, nil)
		require.NoError(t, err)
	}
	b.open(q.Address(), "/ui/finished?tenant=quiet")
	b.see(".empty", "Nothing has finished")
	finish("noise", "busy")
	b.awaitPolls()
	assert.Equal(t, 1, b.asked("reverse=true"))
	finish("rare", "quiet")
	b.seeExactly(jobNames, "rare")
	assert.Equal(t, 2, b.asked("reverse=true"))
}

// BenchmarkRoutes times what the pages ask for, with few jobs waiting and with very many.
func BenchmarkRoutes(b *testing.B) {
	q := startLongQueue(b)
	const few = 200
	last := url.PathEscape(q.add(few))
	first := url.PathEscape(must(q.client.Overview(b.Context(), "")).Front[0].ID)
	routes := []struct{ name, path string }{
		{"queues", "/v1/queues"},
		{"overview", "/v1/queue/overview?per_page=50"},
		{"allocations", "/v1/queue/allocations?per_page=50"},
		{"history", "/v1/queue/history?per_page=50&reverse&node_pool=default"},
		{"tenants", "/v1/queue/tenants?per_page=200"},
		{"shares", "/v1/queue/shares"},
		{"nodes", "/v1/queue/nodes?per_page=50"},
		{"members", "/v1/agent/members"},
		{"plugins", "/v1/operator/plugins"},
		{"result", "/v1/job/" + last + "/result"},
		{"explain-front", "/v1/job/" + first + "/explain"},
		{"caller", "/v1/caller"},
		{"run", "/v1/run/occupant?per_page=10"},
		{"search-paced", "/v1/jobs?namespace=*&per_page=50&filter=" + url.QueryEscape("ID matches `(?i)protein`")},
		{"followers-once", "/v1/followers/occupant"},
		{"preview-paced", "/v1/queue/preview?per_page=50&weight.usage=-10"},
	}
	for _, waiting := range []int{few, *manyJobs} {
		q.add(waiting - must(q.client.Overview(b.Context(), "")).Waiting)
		require.Equal(b, waiting, must(q.client.Overview(b.Context(), "")).Waiting)
		for _, route := range routes {
			b.Run(fmt.Sprintf("%s/waiting=%d", route.name, waiting), func(b *testing.B) {
				var times []time.Duration
				for b.Loop() {
					began := time.Now()
					response, err := http.Get(q.Address() + route.path)
					require.NoError(b, err)
					must(io.Copy(io.Discard, response.Body))
					response.Body.Close()
					times = append(times, time.Since(began))
					require.Equal(b, http.StatusOK, response.StatusCode)
				}
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
			})
		}
	}
}
