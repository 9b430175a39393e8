package agent_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/internal/lib/pki/pkitest"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const (
	submitters   = 64
	jobsPerRound = 32 * submitters
	benchJob     = `{"Job": {"ID": "job-%d", "Type": "batch", "Meta": {"team": "a"},
		"TaskGroups": [{"Name": "g", "Tasks": [{"Name": "t", "Driver": "raw_exec", "Config": {"command": "true"}}]}]}}`
)

// submitter sends jobs to a cluster whose queue is paused: to a follower, if it has one.
type submitter struct {
	client     http.Client
	url, token string
	sent       atomic.Int64
}

func startSubmitter(b *testing.B, size int, secured bool) *submitter {
	certificates, scheme, settings := pkitest.New(b), "http", ""
	ca := certificates.Of("client").CAFile
	if secured {
		scheme, settings = "https", "acl { enabled = true }\n"+certificates.HCL("")
	}
	var servers []*testbinary.Agent
	for range size {
		a := testbinary.NewAgent(b)
		servers = append(servers, a)
		a.Configure(settings + fmt.Sprintf("server {\n  bootstrap_expect = %d\n  retry_join = [%q]\n}\n", size, servers[0].RaftAddress()) +
			weightedQueue(1, fmt.Sprintf("work_dir = %q", servers[0].Dir+"/tasks")))
		a.Env = []string{"USHER_CACERT=" + ca, fmt.Sprintf("USHER_ADDR=%s://127.0.0.1:%d", scheme, a.HTTPPort)}
		a.Start()
		a.WaitFor("is serving at")
	}
	s, first := &submitter{}, servers[0]
	if secured {
		first.Env = append(first.Env, "USHER_TOKEN="+strings.TrimSpace(first.MustRun("acl", "bootstrap")))
		s.token = strings.TrimSpace(first.MustRun("acl", "token", "create", "-role", "submit", "-tenant", "a"))
	}
	testbinary.Wait(b, "the queue", func() bool { return first.Run("queue", "pause", "default").ExitCode == 0 })
	target := first
	for line := range strings.Lines(first.MustRun("server", "members")) {
		if size > 1 && strings.Contains(line, first.Name) && strings.Contains(line, "leader") {
			target = servers[1]
		}
	}
	s.url = fmt.Sprintf("%s://127.0.0.1:%d/v1/jobs", scheme, target.HTTPPort)

	authority, err := os.ReadFile(ca)
	require.NoError(b, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	s.client.Transport = &http.Transport{MaxIdleConnsPerHost: submitters, TLSClientConfig: &tls.Config{RootCAs: trusted}}
	s.round(b) // It opens the connections.
	return s
}

// round returns how many jobs a second were accepted.
func (s *submitter) round(b *testing.B) float64 {
	var clients errgroup.Group
	started := time.Now()
	for range submitters {
		clients.Go(func() (err error) {
			for i := 0; i < jobsPerRound/submitters && err == nil; i++ {
				err = s.submit()
			}
			return err
		})
	}
	require.NoError(b, clients.Wait())
	return jobsPerRound / time.Since(started).Seconds()
}

func (s *submitter) submit() error {
	request, err := http.NewRequest(http.MethodPut, s.url, strings.NewReader(fmt.Sprintf(benchJob, s.sent.Add(1))))
	if err != nil {
		return err
	}
	request.Header.Set("X-Nomad-Token", s.token)
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}

// BenchmarkSecuredSubmit sets servers with tokens, the audit log and TLS on both
// ports beside plain ones. They take turns, so that a busy machine slows both alike.
func BenchmarkSecuredSubmit(b *testing.B) {
	for _, size := range []int{1, 3} {
		b.Run(fmt.Sprint("servers=", size), func(b *testing.B) {
			plain, secured := startSubmitter(b, size, false), startSubmitter(b, size, true)
			var plainRates, securedRates, ratios []float64
			for b.Loop() {
				without, with := plain.round(b), secured.round(b)
				plainRates, securedRates, ratios = append(plainRates, without), append(securedRates, with), append(ratios, with/without)
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range map[string][]float64{"plain-jobs/s": plainRates, "secured-jobs/s": securedRates, "secured/plain": ratios} {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
		})
	}
}
