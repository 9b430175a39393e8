package httpapi

import "net/http"

// route is one method on one path. A pattern has at most one {wildcard}, which may hold slashes.
type route struct {
	method  string
	pattern string
	access  access
	place   place
	// handle returns the answer, which is sent as JSON. With nil, nothing more is sent.
	handle func(*handler, *request) (any, error)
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

var routes = []route{
	{get, "/v1/jobs", readJobs, leader, (*handler).listJobs},
	{put, "/v1/jobs", submitJobs, leader, (*handler).registerJob},
	{put, "/v1/jobs/parse", submitJobs, here, (*handler).parseJob},
	{put, "/v1/jobs/stop", writeJobs, leader, (*handler).stopWaiting},
	{put, "/v1/validate/job", submitJobs, leader, (*handler).validateJob},
	{get, "/v1/job/{id}", readJobs, leader, (*handler).readJob},
	{put, "/v1/job/{id}", submitJobs, leader, (*handler).registerJob},
	{del, "/v1/job/{id}", writeJobs, leader, (*handler).stopJob},
	{get, "/v1/job/{id}/summary", readJobs, leader, (*handler).jobSummary},
	{get, "/v1/job/{id}/allocations", readJobs, leader, (*handler).jobAllocations},
	{get, "/v1/job/{id}/evaluations", readJobs, leader, (*handler).jobEvaluations},
	{get, "/v1/job/{id}/deployment", readJobs, leader, (*handler).jobDeployment},
	{get, "/v1/job/{id}/deployments", readJobs, leader, (*handler).jobDeployments},
	{get, "/v1/job/{id}/result", readJobs, leader, (*handler).jobResult},
	{get, "/v1/job/{id}/explain", readJobs, leaderAlways, (*handler).explainJob},
	{put, "/v1/job/{id}/plan", submitJobs, leader, (*handler).planJob},
	{put, "/v1/job/{id}/dispatch", submitJobs, leader, (*handler).dispatchJob},
	{put, "/v1/job/{id}/dispatch/batch", submitJobs, leader, (*handler).dispatchBatch},
	{put, "/v1/job/{id}/periodic/force", submitJobs, leader, (*handler).forcePeriodic},
	{put, "/v1/job/{id}/hold", writeJobs, leader, (*handler).holdJob},
	{put, "/v1/job/{id}/release", writeJobs, leader, (*handler).releaseJob},
	{put, "/v1/job/{id}/priority", writeJobs, leader, (*handler).setPriority},

	{get, "/v1/evaluations", readJobs, leader, (*handler).listEvaluations},
	{get, "/v1/evaluation/{id}", readJobs, leader, (*handler).readEvaluation},
	{get, "/v1/evaluation/{id}/allocations", readJobs, leader, (*handler).evaluationAllocations},
	{get, "/v1/allocations", readJobs, leader, (*handler).listAllocations},
	{get, "/v1/allocation/{id}", readJobs, leader, (*handler).readAllocation},
	{get, "/v1/client/allocation/{id}/checks", readJobs, leader, (*handler).allocationChecks},
	{get, "/v1/client/allocation/{id}/stats", readJobs, leader, (*handler).allocationStats},
	{get, "/v1/client/fs/logs/{id}", readJobs, leaderAlways, (*handler).streamLogs},
	{get, "/v1/event/stream", readJobs, here, (*handler).streamEvents},

	{get, "/v1/namespaces", readCluster, leader, (*handler).listNamespaces},
	{put, "/v1/namespace", admin, leader, (*handler).applyNamespace},
	{get, "/v1/namespace/{name}", readCluster, leader, (*handler).readNamespace},
	{put, "/v1/namespace/{name}", admin, leader, (*handler).applyNamespace},
	{del, "/v1/namespace/{name}", admin, leader, (*handler).deleteNamespace},

	{get, "/v1/queues", readCluster, leader, (*handler).listQueues},
	{put, "/v1/queues", admin, leader, (*handler).applyQueues},
	{get, "/v1/queue", readCluster, leader, (*handler).readQueue},
	{del, "/v1/queue", admin, leader, (*handler).deleteQueue},
	{put, "/v1/queue/pause", adminQueue, leader, (*handler).pauseQueue},
	{put, "/v1/queue/resume", adminQueue, leader, (*handler).resumeQueue},
	{get, "/v1/queue/jobs", readCluster, leaderAlways, (*handler).queueJobs},
	{get, "/v1/queue/tenants", readCluster, leader, (*handler).queueTenants},
	{put, "/v1/queue/tenants/reset", adminQueue, leader, (*handler).resetTenant},
	{get, "/v1/queue/shares", readCluster, leader, (*handler).shareHistory},
	{get, "/v1/queue/overview", readCluster, leaderAlways, (*handler).queueOverview},
	{get, "/v1/queue/preview", readCluster, leaderAlways, (*handler).previewWeights},
	{get, "/v1/queue/nodes", readCluster, leaderAlways, (*handler).queueNodes},
	{get, "/v1/queue/allocations", readJobs, leader, (*handler).queueAllocations},
	{get, "/v1/queue/history", readJobs, leader, (*handler).queueHistory},

	{get, "/v1/nodes", readCluster, leaderAlways, (*handler).listNodes},
	{get, "/v1/node/{id}", readCluster, leaderAlways, (*handler).readNode},
	{get, "/v1/node/{id}/allocations", readJobs, leaderAlways, (*handler).nodeAllocations},
	{get, "/v1/node/pools", readCluster, leader, (*handler).listNodePools},

	{put, bootstrapPath, public, leader, (*handler).bootstrap},
	{get, "/v1/acl/tokens", admin, leader, (*handler).listTokens},
	{put, "/v1/acl/token", admin, leader, (*handler).createToken},
	{get, "/v1/acl/token/self", readCluster, leader, (*handler).ownToken},
	{del, "/v1/acl/token/{id}", admin, leader, (*handler).revokeToken},

	{get, "/v1/status/leader", public, here, (*handler).statusLeader},
	{get, "/v1/status/peers", public, here, (*handler).statusPeers},
	{get, "/v1/agent/health", public, here, (*handler).agentHealth},
	{get, "/v1/agent/members", readCluster, here, (*handler).agentMembers},
	{get, "/v1/agent/self", readCluster, here, (*handler).agentSelf},
	{get, "/v1/agent/pprof/{profile}", admin, here, (*handler).serveProfile},
	{get, "/v1/operator/raft/configuration", readCluster, leader, (*handler).raftConfiguration},
	{del, "/v1/operator/raft/peer", admin, leaderOnce, (*handler).removePeer},
	{put, "/v1/operator/raft/transfer-leadership", admin, leaderOnce, (*handler).transferLeadership},
	{get, "/v1/operator/snapshot", admin, leader, (*handler).saveSnapshot},
	{put, "/v1/operator/snapshot", admin, leaderOnce, (*handler).restoreSnapshot},

	{get, pluginsPath, admin, here, (*handler).listPlugins},
	{get, "/v1/regions", public, here, (*handler).listRegions},
	{get, "/v1/metrics", readCluster, here, (*handler).serveMetrics},
	{put, "/v1/system/gc", admin, leader, (*handler).collectGarbage},
}
