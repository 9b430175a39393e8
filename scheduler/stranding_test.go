package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// mixedJob asks for whole cores and GPUs. Its times are in minutes.
type mixedJob struct{ arrives, runs, cores, gpus, node, ends int }

const (
	mixedNodes, mixedCores, mixedGPUs = 20, 64, 8
	mixedMinutes                      = 3 * 24 * 60
)

// mixedStream offers the GPUs, and the cores of the nodes that have none, so much of what they can do.
func mixedStream(gpuLoad, cpuLoad float64) (jobs []mixedJob) {
	random := rand.New(rand.NewPCG(1, 0))
	for at := range mixedMinutes {
		const meanRun, meanGPUs, meanCores = 125, 2.375, 10.5
		for next := random.ExpFloat64(); next < gpuLoad*mixedNodes*mixedGPUs/meanGPUs/meanRun; next += random.ExpFloat64() {
			gpus := pick(random, 1, 1, 1, 1, 1, 2, 4, 8)
			jobs = append(jobs, mixedJob{arrives: at, runs: 10 + random.IntN(231), cores: gpus * pick(random, 2, 4, 6, 8), gpus: gpus})
		}
		for next := random.ExpFloat64(); next < cpuLoad*mixedNodes*mixedCores/meanCores/meanRun; next += random.ExpFloat64() {
			jobs = append(jobs, mixedJob{arrives: at, runs: 10 + random.IntN(231), cores: 1 << random.IntN(6)})
		}
	}
	return jobs
}

// stranding plays a stream on nodes of which the even ones have GPUs. place starts jobs by setting their nodes and ends. It
// returns the part of all GPU time that was idle on a node where a waiting job would have fitted but for work that needs no GPU.
func stranding(jobs []mixedJob, place func(now int, arrived, waiting []*mixedJob, free [][2]int)) float64 {
	var waiting, running []*mixedJob
	stranded := 0
	for now := range mixedMinutes {
		before := len(waiting)
		for ; len(jobs) > 0 && jobs[0].arrives == now; jobs = jobs[1:] {
			waiting = append(waiting, new(jobs[0]))
		}
		running = slices.DeleteFunc(running, func(j *mixedJob) bool { return j.ends <= now })
		freeOf := func(counts func(*mixedJob) bool) [][2]int {
			free := slices.Repeat([][2]int{{mixedCores, mixedGPUs}, {mixedCores, 0}}, mixedNodes)
			for _, j := range running {
				if counts(j) {
					free[j.node][0], free[j.node][1] = free[j.node][0]-j.cores, free[j.node][1]-j.gpus
				}
			}
			return free
		}
		all := func(*mixedJob) bool { return true }
		place(now, waiting[before:], waiting, freeOf(all))
		waiting = slices.DeleteFunc(waiting, func(j *mixedJob) bool {
			if j.ends > 0 {
				running = append(running, j)
			}
			return j.ends > 0
		})
		free := freeOf(all)
		for node, butFor := range freeOf(func(j *mixedJob) bool { return j.gpus > 0 }) {
			if slices.ContainsFunc(waiting, func(j *mixedJob) bool {
				return j.gpus > 0 && j.gpus <= butFor[1] && j.cores <= butFor[0] && j.cores > free[node][0]
			}) {
				stranded += butFor[1]
			}
		}
	}
	return float64(stranded) / (mixedMinutes * mixedNodes * mixedGPUs)
}

// bestFit starts each job that fits, oldest first, where it leaves the fewest cores.
func bestFit(now int, _, waiting []*mixedJob, free [][2]int) {
	for _, j := range waiting {
		best := -1
		for node, room := range free {
			if room[0] >= j.cores && room[1] >= j.gpus && (best < 0 || room[0] < free[best][0]) {
				best = node
			}
		}
		if best >= 0 {
			j.node, j.ends, free[best] = best, now+j.runs, [2]int{free[best][0] - j.cores, free[best][1] - j.gpus}
		}
	}
}

func placeByScheduler(t testing.TB) func(int, []*mixedJob, []*mixedJob, [][2]int) {
	c, byID, places := newCluster(t, ""), map[string]*mixedJob{}, map[string]int{}
	for i := range 2 * mixedNodes {
		c.nodes = append(c.nodes, gpuNodes(fmt.Sprint("n", i), 1, mixedGPUs*(1-i%2))...)
		places[c.nodes[i].ID] = i
	}
	c.reportNodes()
	return func(now int, arrived, _ []*mixedJob, _ [][2]int) {
		for _, j := range arrived {
			run := int64(j.runs) * minute
			byID[c.submit("a", run, gpuGroup(int64(j.cores), int64(j.gpus), 2*run))] = j
		}
		for _, a := range c.step(minute) {
			j := byID[a.JobId]
			j.node, j.ends = places[a.NodeId], now+j.runs
		}
	}
}

func TestCPUWorkStrandsFewGPUs(t *testing.T) {
	t.Parallel()
	jobs := mixedStream(0.9, 1.1)
	assert.Less(t, stranding(jobs, placeByScheduler(t)), 0.02)
	assert.Greater(t, stranding(jobs, bestFit), 0.02, "the stream is one on which the choice of node matters")
}

func BenchmarkStranding(b *testing.B) {
	for _, load := range [][2]float64{{0.9, 0.9}, {0.7, 1.1}, {0.9, 1.1}, {0.7, 1.5}} {
		b.Run(fmt.Sprintf("gpu=%v,cpu=%v", load[0], load[1]), func(b *testing.B) {
			for jobs := mixedStream(load[0], load[1]); b.Loop(); {
				b.ReportMetric(100*stranding(jobs, placeByScheduler(b)), "%stranded")
				b.ReportMetric(100*stranding(jobs, bestFit), "%with-best-fit")
			}
		})
	}
}
