package httpapi

import (
	"net/http"

	"golang.org/x/sync/semaphore"
)

// route is one method on one path. A pattern has at most one {wildcard}, which may hold slashes.
type route struct {
	method  string
	pattern string
	access  access
	place   place
	// handle returns the answer, which is sent as JSON. With nil, nothing more is sent.
	handle func(*request) (any, error)
}

func (r *route) name() string { return r.method + " " + r.pattern }

// A route that takes put takes POST as well, as in Nomad.
const (
	get = http.MethodGet
	put = http.MethodPut
	del = http.MethodDelete
)

// access is what a route lets its caller do.
type access int

const (
	// public tells nothing about jobs or config.
	public access = iota
	// readCluster shows queues, nodes and servers, and of jobs no more than their standing.
	readCluster
	// readJobs shows what is in jobs: specs, payloads and logs.
	readJobs
	// writeJobs stops and controls jobs.
	writeJobs
	// submitJobs takes the same role, and is what an overloaded server sheds.
	submitJobs
	// adminQueue steers the queue that the request names.
	adminQueue
	// admin changes the cluster, or reads all of it.
	admin
)

// place is the server that answers.
type place int

const (
	here place = iota
	// leader routes are forwarded, and tried again across an election. Reads with ?stale stay here.
	leader
	// leaderAlways routes ask the scheduler or the allocator, which only the leader has, so they ignore ?stale.
	leaderAlways
	// leaderOnce routes are forwarded but never repeated. Their bodies are streams of any size.
	leaderOnce
)

// routesOf gives each role the parts of the server that it needs. A route that only reads the state has no role.
func routesOf(o Options, load *load, log *eventLog) []route {
	submit, control := &submissions{o.Server, load}, &controls{o.Server}
	stand, logs := &standings{o.Server}, &taskLogs{o.Server}
	events := &eventStreams{log, semaphore.NewWeighted(maxEventStreams)}
	queues, tokens := &queueAdmin{o.Server, o.Shares}, &tokenAdmin{o.Server, o.Config}
	diagnose := &diagnostics{o.Plugins, o.Metrics}
	return []route{
		{get, "/v1/jobs", readJobs, leader, listJobs},
		{put, "/v1/jobs", submitJobs, leader, submit.registerJob},
		{put, "/v1/jobs/parse", submitJobs, here, submit.parseJob},
		{put, "/v1/jobs/stop", writeJobs, leader, control.stopWaiting},
		{put, "/v1/validate/job", submitJobs, leader, submit.validateJob},
		{get, "/v1/job/{id}", readJobs, leader, readJob},
		{put, "/v1/job/{id}", submitJobs, leader, submit.registerJob},
		{del, "/v1/job/{id}", writeJobs, leader, control.stopJob},
		{get, "/v1/job/{id}/summary", readJobs, leader, jobSummary},
		{get, "/v1/job/{id}/allocations", readJobs, leader, jobAllocations},
		{get, "/v1/job/{id}/evaluations", readJobs, leader, stand.jobEvaluations},
		{get, "/v1/job/{id}/deployment", readJobs, leader, jobDeployment},
		{get, "/v1/job/{id}/deployments", readJobs, leader, jobDeployments},
		{get, "/v1/job/{id}/result", readJobs, leader, jobResult},
		{get, "/v1/job/{id}/explain", readJobs, leaderAlways, stand.explainJob},
		{put, "/v1/job/{id}/plan", submitJobs, leader, submit.planJob},
		{put, "/v1/job/{id}/dispatch", submitJobs, leader, submit.dispatchJob},
		{put, "/v1/job/{id}/dispatch/batch", submitJobs, leader, submit.dispatchBatch},
		{put, "/v1/job/{id}/periodic/force", submitJobs, leader, submit.forcePeriodic},
		{put, "/v1/job/{id}/hold", writeJobs, leader, control.holdJob},
		{put, "/v1/job/{id}/release", writeJobs, leader, control.releaseJob},
		{put, "/v1/job/{id}/priority", writeJobs, leader, control.setPriority},

		{get, "/v1/evaluations", readJobs, leader, listEvaluations},
		{get, "/v1/evaluation/{id}", readJobs, leader, stand.readEvaluation},
		{get, "/v1/evaluation/{id}/allocations", readJobs, leader, evaluationAllocations},
		{get, "/v1/allocations", readJobs, leader, listAllocations},
		{get, "/v1/allocation/{id}", readJobs, leader, readAllocation},
		{get, "/v1/client/allocation/{id}/checks", readJobs, leader, allocationChecks},
		{get, "/v1/client/allocation/{id}/stats", readJobs, leader, allocationStats},
		{get, "/v1/client/fs/logs/{id}", readJobs, leaderAlways, logs.streamLogs},
		{get, "/v1/event/stream", readJobs, here, events.streamEvents},

		{get, "/v1/namespaces", readCluster, leader, listNamespaces},
		{put, "/v1/namespace", admin, leader, queues.applyNamespace},
		{get, "/v1/namespace/{name}", readCluster, leader, readNamespace},
		{put, "/v1/namespace/{name}", admin, leader, queues.applyNamespace},
		{del, "/v1/namespace/{name}", admin, leader, queues.deleteNamespace},

		{get, "/v1/queues", readCluster, leader, listQueues},
		{put, "/v1/queues", admin, leader, queues.applyQueues},
		{get, "/v1/queue", readCluster, leader, readQueue},
		{del, "/v1/queue", admin, leader, queues.deleteQueue},
		{put, "/v1/queue/pause", adminQueue, leader, queues.pauseQueue},
		{put, "/v1/queue/resume", adminQueue, leader, queues.resumeQueue},
		{get, "/v1/queue/jobs", readCluster, leaderAlways, stand.queueJobs},
		{get, "/v1/queue/tenants", readCluster, leader, queues.queueTenants},
		{put, "/v1/queue/tenants/reset", adminQueue, leader, queues.resetTenant},
		{get, "/v1/queue/shares", readCluster, leader, queues.shareHistory},
		{get, "/v1/queue/overview", readCluster, leaderAlways, stand.queueOverview},
		{get, "/v1/queue/preview", readCluster, leaderAlways, stand.previewWeights},
		{get, "/v1/queue/nodes", readCluster, leaderAlways, stand.queueNodes},
		{get, "/v1/queue/allocations", readJobs, leader, queueAllocations},
		{get, "/v1/queue/history", readJobs, leader, queueHistory},

		{get, "/v1/nodes", readCluster, leaderAlways, stand.listNodes},
		{get, "/v1/node/{id}", readCluster, leaderAlways, stand.readNode},
		{get, "/v1/node/{id}/allocations", readJobs, leaderAlways, stand.nodeAllocations},
		{get, "/v1/node/pools", readCluster, leader, listNodePools},

		{put, bootstrapPath, public, leader, tokens.bootstrap},
		{get, "/v1/acl/tokens", admin, leader, listTokens},
		{put, "/v1/acl/token", admin, leader, tokens.createToken},
		{get, "/v1/acl/token/self", readCluster, leader, ownToken},
		{del, "/v1/acl/token/{id}", admin, leader, tokens.revokeToken},

		{get, "/v1/status/leader", public, here, statusLeader},
		{get, "/v1/status/peers", public, here, statusPeers},
		{get, "/v1/agent/health", public, here, agentHealth},
		{get, "/v1/agent/members", readCluster, here, agentMembers},
		{get, "/v1/agent/self", readCluster, here, agentSelf},
		{get, "/v1/agent/pprof/{profile}", admin, here, serveProfile},
		{get, "/v1/operator/raft/configuration", readCluster, leader, raftConfiguration},
		{del, "/v1/operator/raft/peer", admin, leaderOnce, removePeer},
		{put, "/v1/operator/raft/transfer-leadership", admin, leaderOnce, transferLeadership},
		{get, "/v1/operator/snapshot", admin, leader, saveSnapshot},
		{put, "/v1/operator/snapshot", admin, leaderOnce, restoreSnapshot},

		{get, pluginsPath, admin, here, diagnose.listPlugins},
		{get, "/v1/regions", public, here, listRegions},
		{get, "/v1/metrics", readCluster, here, diagnose.serveMetrics},
		{put, "/v1/system/gc", admin, leader, queues.collectGarbage},
	}
}
