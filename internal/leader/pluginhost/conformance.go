package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/weightspb"
)

// Suite is a conformance test of one weight executable, with no server.
type Suite struct {
	Path     string
	Settings Settings
	Config   base.Config
	Now      weights.Instant
	// Jobs are those whose answers the report shows. It must not be empty. A
	// tenant weight is asked about their tenants.
	Jobs []weights.Job
	// Policies has what a tenant weight is told of those tenants, by name.
	Policies map[string]*weights.Policy
}

// Verdict is the outcome of one check.
type Verdict string

// The verdicts. A warning is about something that usher copes with.
const (
	Pass Verdict = "ok"
	Warn Verdict = "warn"
	Fail Verdict = "FAIL"
)

// Finding is what one check found.
type Finding struct {
	Check   string
	Verdict Verdict
	Detail  string
}

// Report is the outcome of a suite. It stops at a check that the plugin does not survive.
type Report struct {
	Scope    weights.Scope
	Findings []Finding
	// Answers has one entry for each of the suite's jobs, if the plugin got that far.
	Answers []weights.Answer
}

// RunSuite puts a weight executable through all that a server expects of it.
func (h *Host) RunSuite(ctx context.Context, suite Suite) Report {
	x := &suiteRun{Suite: suite, host: h, member: &member{logger: h.logger}}
	defer func() {
		if x.in != nil {
			x.in.stop(errStopped)
		}
	}()
	for _, check := range []struct {
		name string
		run  func(context.Context) (Verdict, string, error)
	}{
		{"handshake", x.handshake}, {"config", x.config}, {"bounds", x.bounds}, {"determinism", x.determinism},
		{"large batches", x.largeBatches}, {"latency", x.latency}, {"exit with parent", x.exitWithParent},
	} {
		verdict, detail, err := check.run(ctx)
		if err != nil {
			verdict, detail = Fail, err.Error()
		}
		x.report.Findings = append(x.report.Findings, Finding{check.name, verdict, detail})
		if err != nil {
			break
		}
	}
	return x.report
}

// suiteRun's checks return an error when the suite cannot go on.
type suiteRun struct {
	Suite
	host   *Host
	member *member
	report Report

	executable executable
	in         *weightInstance
	spy        spy
}

// spy sees factors before the client clamps them.
type spy struct {
	grpc.ClientConnInterface
	lowest, highest float64
}

func (s *spy) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	err := s.ClientConnInterface.Invoke(ctx, method, request, reply, options...)
	if response, ok := reply.(*weightspb.ScoreResponse); ok {
		for _, answer := range response.Answers {
			for i := 1; i < len(answer.Points); i += 2 {
				s.lowest, s.highest = min(s.lowest, answer.Points[i]), max(s.highest, answer.Points[i])
			}
		}
	}
	return err
}

func (x *suiteRun) handshake(ctx context.Context) (Verdict, string, error) {
	x.executable = executable{kind: base.Weight, name: filepath.Base(x.Path), settings: x.Settings}
	if err := x.executable.locate(x.Path); errors.Is(err, fs.ErrNotExist) {
		return Fail, "", fmt.Errorf("%s does not exist: build the plugin, and name its executable", x.Path)
	} else if err != nil {
		return Fail, "", err
	}
	began := time.Now()
	// Any reply, even a refusal, shows that the socket is connected.
	in, err := x.host.launch(ctx, x.executable, x.member, func(ctx context.Context, in *instance) error {
		_ = in.ping(ctx)
		return nil
	})
	if err != nil {
		return Fail, "", err
	}
	x.in = &weightInstance{instance: in}
	return Pass, fmt.Sprintf("protocol %d, started in %s", in.protocol, time.Since(began).Round(time.Millisecond)), nil
}

func (x *suiteRun) config(ctx context.Context) (Verdict, string, error) {
	bounded, cancel := context.WithTimeout(ctx, x.host.startTimeout)
	defer cancel()
	x.spy.ClientConnInterface = x.in.conn
	client, err := weights.Connect(bounded, &x.spy, x.Config)
	if err != nil {
		return Fail, "", x.in.explainRefusal(err, x.Config)
	}
	x.in.client, x.report.Scope = client, client.Scope

	misspelt := x.Config
	misspelt.Body = append(slices.Clone(misspelt.Body), "\nno_such_setting = 1"...)
	if other, err := x.host.launchWeight(ctx, x.executable, x.member, misspelt); err == nil {
		other.stop(errStopped)
		return Warn, "it accepts settings that it does not know, so a user's typing mistake goes unnoticed", nil
	}
	return Pass, fmt.Sprintf("accepted; it scores %ss", client.Scope), nil
}

func (x *suiteRun) ask(ctx context.Context, jobs []weights.Job) ([]weights.Answer, error) {
	return x.in.ask(ctx, x.host.callTimeout, x.Now, jobs, x.Policies)
}

// oddJobs are legal, and tend to be what a plugin's author did not think of.
var oddJobs = []weights.Job{
	{ID: "empty", Namespace: "default", Tenant: "default", Priority: 1},
	{
		ID: "vast", Namespace: "default", Tenant: "default", Priority: 100, Size: 1 << 40, Count: 1_000_000,
		TimeLimit: 100_000 * time.Hour, Waited: 100_000 * time.Hour,
	},
	{ID: "naïve/名前", Namespace: "default", Tenant: "équipe \"α\"", Priority: 50, Size: 1, Count: 1, Meta: map[string]string{"note": ""}},
}

func (x *suiteRun) bounds(ctx context.Context) (Verdict, string, error) {
	jobs := slices.Concat(x.Jobs, oddJobs)
	answers, err := x.ask(ctx, jobs)
	if err != nil {
		return Fail, "", err
	}
	for i := range answers {
		tidy(&answers[i])
	}
	x.report.Answers = answers[:len(x.Jobs)]
	verdict, detail := Pass, "every curve is finite, sorted and within 0 and 1"
	if x.spy.lowest < 0 || x.spy.highest > 1 {
		verdict, detail = Warn, fmt.Sprintf("factors reach from %.4g to %.4g, and usher cuts them off at 0 and 1", x.spy.lowest, x.spy.highest)
	}
	for i, answer := range answers {
		if answer.Err == nil {
			continue
		}
		job, text := jobs[i], answer.Err.Error()
		verdict, detail = Warn, fmt.Sprintf("job %q (tenant %q, size %d, count %d, %d meta keys): %s",
			job.ID, job.Tenant, job.Size, job.Count, len(job.Meta), text)
		// These prefixes are how the SDKs report a plugin's bug rather than a job's fault.
		if errors.Is(answer.Err, weights.ErrInvalidCurve) || strings.HasPrefix(text, "panic: ") || strings.HasPrefix(text, "uncaught ") {
			return Fail, detail, nil
		}
	}
	return verdict, detail, nil
}

func (x *suiteRun) determinism(ctx context.Context) (Verdict, string, error) {
	jobs := slices.Concat(x.Jobs, oddJobs)
	first, err := x.ask(ctx, jobs)
	if err != nil {
		return Fail, "", err
	}
	fresh, err := x.host.launchWeight(ctx, x.executable, x.member, x.Config)
	if err != nil {
		return Fail, "", fmt.Errorf("a second process failed beside the first: %w", err)
	}
	defer fresh.stop(errStopped)
	for i, job := range slices.Backward(jobs) {
		for _, in := range []*weightInstance{x.in, fresh} {
			again, err := in.ask(ctx, x.host.callTimeout, x.Now, jobs[i:i+1], x.Policies)
			if err != nil {
				return Fail, "", err
			}
			if reflect.DeepEqual(first[i].Curve, again[0].Curve) {
				continue
			}
			detail := fmt.Sprintf("job %q got %v, then %v", job.ID, first[i].Curve, again[0].Curve)
			if first[i].AskAgain > 0 {
				return Warn, detail + "; that is allowed, since it asks to be called again", nil
			}
			return Fail, detail + "; use the request's instant, not a clock or chance", nil
		}
	}
	return Pass, "the same curves when asked again, in another order, and in a new process", nil
}

func (x *suiteRun) largeBatches(ctx context.Context) (Verdict, string, error) {
	batch := make([]weights.Job, maxBatchLength)
	for i := range batch {
		batch[i] = x.Jobs[i%len(x.Jobs)]
		batch[i].ID = fmt.Sprint("job-", i)
	}
	// Batches grow as a server's do.
	var n int
	var took time.Duration
	for n < len(batch) && took < x.host.callTimeout/3 {
		n = max(1, 2*n)
		began := time.Now()
		if _, err := x.ask(ctx, batch[:n]); err != nil {
			return Fail, "", fmt.Errorf("a batch of %d: %w", n, err)
		}
		took = time.Since(began)
	}
	rate := fmt.Sprintf("%.0f answers a second in batches of %d", math.Ceil(float64(n)/took.Seconds()), n)

	batch[0].Meta = map[string]string{"padding": strings.Repeat("x", 5<<20)}
	if _, err := x.ask(ctx, batch[:n]); err != nil {
		return Fail, "", fmt.Errorf("a batch of 5 MiB: %w", err)
	}
	if n < len(batch) {
		return Warn, "only " + rate + ": in a flood, jobs will wait for their factors", nil
	}
	return Pass, rate, nil
}

func (x *suiteRun) latency(ctx context.Context) (Verdict, string, error) {
	var took [11]time.Duration
	for i := range took {
		began := time.Now()
		if _, err := x.ask(ctx, x.Jobs[:1]); err != nil {
			return Fail, "", err
		}
		took[i] = time.Since(began)
	}
	slices.Sort(took[:])
	median := took[len(took)/2].Round(time.Microsecond)
	if median > 50*time.Millisecond {
		return Warn, fmt.Sprintf("%s a call, which every new job will wait before it can start", median), nil
	}
	return Pass, fmt.Sprintf("%s a call", median), nil
}

func (x *suiteRun) exitWithParent(ctx context.Context) (Verdict, string, error) {
	if err := x.in.lifeline.Close(); err != nil {
		return Fail, "", x.in.reason()
	}
	select {
	case <-x.in.exited:
		return Pass, "it exits when its standard input ends", nil
	case <-time.After(x.host.callTimeout):
		return Fail, "it must exit when its standard input ends, or it may outlive a server that is killed", nil
	case <-ctx.Done():
		return Fail, "", ctx.Err()
	}
}
