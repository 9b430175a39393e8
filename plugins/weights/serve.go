package weights

import (
	"context"
	"fmt"
	"log"
	"runtime/debug"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights/weightspb"
)

// ProtocolVersion is the version of the weight protocol that this SDK speaks.
const ProtocolVersion = 1

// Serve runs this process as a weight plugin, and never returns. Print nothing
// to standard output before calling it. Afterwards, all output goes to the
// server's log.
func Serve(weight Weight, options ...Option) {
	base.Serve(base.Weight, base.Protocols{ProtocolVersion: func(registrar grpc.ServiceRegistrar) {
		weightspb.RegisterWeightServer(registrar, newServer(weight, options))
	}})
}

// Option tells usher more about a plugin.
type Option func(*server)

// Version sets what "usher plugin status" shows. The default is the version
// that the Go toolchain stamped on the executable.
func Version(version string) Option { return func(s *server) { s.version = version } }

// IgnoreMeta lets usher leave [Job.Meta] empty, which makes scoring cheaper.
func IgnoreMeta() Option { return func(s *server) { s.ignoresMeta = true } }

// IgnoreExpectedRunTime spares the weight being asked again when a job's [Job.ExpectedRunTime] changes.
func IgnoreExpectedRunTime() Option { return func(s *server) { s.ignoresRunTime = true } }

type server struct {
	weightspb.UnimplementedWeightServer
	weight         Weight
	version        string
	ignoresMeta    bool
	ignoresRunTime bool

	mu         sync.Mutex
	configured Weight
}

func newServer(weight Weight, options []Option) *server {
	s := &server{weight: weight}
	if info, ok := debug.ReadBuildInfo(); ok {
		s.version = info.Main.Version
	}
	for _, option := range options {
		option(s)
	}
	return s
}

func (s *server) Configure(_ context.Context, request *weightspb.ConfigureRequest) (*weightspb.ConfigureResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	configured, err := s.weight.configure(request.Config.Config())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	s.configured = configured
	response := &weightspb.ConfigureResponse{Version: s.version, IgnoresMeta: s.ignoresMeta, FollowsExpectedRunTime: !s.ignoresRunTime}
	switch configured.(type) {
	case PerJob:
		response.Scope = weightspb.Scope_SCOPE_JOB
	case PerTenant:
		response.Scope = weightspb.Scope_SCOPE_TENANT
	case PerRunTime:
		response.Scope = weightspb.Scope_SCOPE_RUN_TIME
	}
	return response, nil
}

func (s *server) ScoreJobs(_ context.Context, request *weightspb.ScoreJobsRequest) (*weightspb.ScoreResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	score, ok := s.configured.(PerJob)
	if !ok {
		return nil, status.Error(codes.FailedPrecondition, "this weight does not score jobs")
	}
	now := decodeInstant(request.Instant)
	return answerAll(len(request.Jobs), func(i int) Answer { return score(now, decodeJob(request.Jobs[i])) }), nil
}

func (s *server) ScoreTenants(_ context.Context, request *weightspb.ScoreTenantsRequest) (*weightspb.ScoreResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var score PerTenant
	switch configured := s.configured.(type) {
	case PerTenant:
		score = configured
	case PerRunTime:
		score = PerTenant(configured)
	default:
		return nil, status.Error(codes.FailedPrecondition, "this weight does not score tenants")
	}
	now := decodeInstant(request.Instant)
	return answerAll(len(request.Tenants), func(i int) Answer { return score(now, decodeTenant(request.Tenants[i])) }), nil
}

// answerAll turns a panic into an error for the one job that caused it, so that
// one user's odd job cannot take the weight away from everybody.
func answerAll(n int, answer func(i int) Answer) *weightspb.ScoreResponse {
	logged := false
	return encodeAnswers(n, func(i int) (a Answer) {
		defer func() {
			if cause := recover(); cause != nil {
				a = Answer{Err: fmt.Errorf("panic: %v", cause)}
				if !logged {
					logged = true
					log.Printf("%v\n%s", a.Err, debug.Stack())
				}
			}
		}()
		return answer(i)
	})
}
