package weights

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"

	"github.com/usher/usher/plugins/internal/codec"
	"github.com/usher/usher/plugins/weights/weightspb"
)

// Scope says what a weight is asked about.
type Scope string

// The scopes. A weight's is unknown until it has been configured.
const (
	ScopeUnknown Scope = ""
	ScopeJob     Scope = "job"
	ScopeTenant  Scope = "tenant"
	// ScopeRunTime is asked about tenants too.
	ScopeRunTime Scope = "run time"
)

// ErrInvalidCurve is wrapped by the Err of an answer whose curve was unusable.
var ErrInvalidCurve = errors.New("invalid answer")

// Client is usher's side of a configured weight. Its answers hold either an
// error or a valid curve within 0 and 1.
type Client struct {
	Scope     Scope
	Version   string
	NeedsMeta bool
	// FollowsExpectedRunTime says that a job is to be asked about again when that changes.
	FollowsExpectedRunTime bool

	rpc weightspb.WeightClient
}

// A full batch of the longest curves and reasons is under 2 MiB. The limit on a
// reply bounds the memory that decoding nonsense can take.
var scoring = []grpc.CallOption{grpc.ForceCodecV2(codec.Proto), grpc.MaxCallRecvMsgSize(4 << 20)}

// Connect configures the plugin at the other end of conn.
func Connect(ctx context.Context, conn grpc.ClientConnInterface, config Config) (*Client, error) {
	rpc := weightspb.NewWeightClient(conn)
	response, err := rpc.Configure(ctx, &weightspb.ConfigureRequest{Config: config.Block()})
	if err != nil {
		return nil, err
	}
	client := &Client{Version: response.Version, NeedsMeta: !response.IgnoresMeta, FollowsExpectedRunTime: response.FollowsExpectedRunTime, rpc: rpc}
	switch response.Scope {
	case weightspb.Scope_SCOPE_JOB:
		client.Scope = ScopeJob
	case weightspb.Scope_SCOPE_TENANT:
		client.Scope = ScopeTenant
	case weightspb.Scope_SCOPE_RUN_TIME:
		client.Scope = ScopeRunTime
	default:
		return nil, errors.New("the weight named no scope: it must score either jobs or tenants")
	}
	return client, nil
}

// ScoreJobs makes one call, and returns an answer for each job.
func (c *Client) ScoreJobs(ctx context.Context, now Instant, jobs []Job) ([]Answer, error) {
	encoder := jobEncoders.Get().(*jobEncoder)
	defer jobEncoders.Put(encoder)
	request := &weightspb.ScoreJobsRequest{Instant: encodeInstant(now), Jobs: encoder.encode(jobs, c.NeedsMeta)}
	response, err := c.rpc.ScoreJobs(ctx, request, scoring...)
	if err != nil {
		return nil, err
	}
	return decodeAnswers(response, len(jobs))
}

// ScoreTenants makes one call, and returns an answer for each tenant.
func (c *Client) ScoreTenants(ctx context.Context, now Instant, tenants []Tenant) ([]Answer, error) {
	request := &weightspb.ScoreTenantsRequest{Instant: encodeInstant(now)}
	for _, tenant := range tenants {
		request.Tenants = append(request.Tenants, encodeTenant(tenant))
	}
	response, err := c.rpc.ScoreTenants(ctx, request, scoring...)
	if err != nil {
		return nil, err
	}
	return decodeAnswers(response, len(tenants))
}

func decodeAnswers(response *weightspb.ScoreResponse, asked int) ([]Answer, error) {
	if len(response.Answers) != asked {
		return nil, fmt.Errorf("wrong number of answers: got %d for %d questions", len(response.Answers), asked)
	}
	answers := make([]Answer, asked)
	for i, answer := range response.Answers {
		answers[i] = decodeAnswer(answer)
	}
	return answers, nil
}
