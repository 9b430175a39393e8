package httpapi

import (
	"net/http"

	"golang.org/x/sync/semaphore"
)

// route is one method on one path. A pattern has at most one {wildcard}, which may hold slashes.
type route struct {
	method  string
	pattern string
	needs   permission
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

// permission is what a route lets its caller do.
type permission int

const (
	// public tells nothing about jobs or config.
	public permission = iota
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
	// atLeader routes are forwarded, and tried again across an election. Reads with ?stale stay here.
	atLeader
	// atLeaderAlways routes ask the scheduler or the allocator, which only the leader has, so they ignore ?stale.
	atLeaderAlways
	// atLeaderOnce routes are forwarded but never repeated. Their bodies are streams of any size.
	atLeaderOnce
)

// routesOf gives each role the parts of the server that it needs. A route that only reads the state has no role.
func routesOf(o Options, load *load, log *eventLog, visitors *sessions) []route {
	submit, control := &submissions{o.Server, load}, &controls{o.Server}
	stand, logs := &standings{o.Server}, &taskLogs{o.Server}
	events := &eventStreams{log, semaphore.NewWeighted(maxEventStreams)}
	queues, tokens := &queueAdmin{o.Server, o.Shares}, &tokenAdmin{o.Server, o.Config}
	diagnose := &diagnostics{o.Server, o.Plugins, o.Metrics}
	return []route{
		{get, "/v1/jobs", readJobs, atLeader, listJobs},
		{put, "/v1/jobs", submitJobs, atLeader, submit.registerJob},
		{put, "/v1/jobs/parse", submitJobs, here, submit.parseJob},
		{put, "/v1/jobs/stop", writeJobs, atLeader, control.stopWaiting},
		{put, "/v1/validate/job", submitJobs, atLeader, submit.validateJob},
		{get, "/v1/job/{id}", readJobs, atLeader, readJob},
		{put, "/v1/job/{id}", submitJobs, atLeader, submit.registerJob},
		{del, "/v1/job/{id}", writeJobs, atLeader, control.stopJob},
		{get, "/v1/job/{id}/summary", readJobs, atLeader, jobSummary},
		{get, "/v1/job/{id}/allocations", readJobs, atLeader, jobAllocations},
		{get, "/v1/job/{id}/evaluations", readJobs, atLeader, stand.jobEvaluations},
		{get, "/v1/job/{id}/deployment", readJobs, atLeader, jobDeployment},
		{get, "/v1/job/{id}/deployments", readJobs, atLeader, jobDeployments},
		{get, "/v1/job/{id}/result", readJobs, atLeader, jobResult},
		{get, "/v1/job/{id}/explain", readJobs, atLeaderAlways, stand.explainJob},
		{put, "/v1/job/{id}/plan", submitJobs, atLeader, submit.planJob},
		{put, "/v1/job/{id}/dispatch", submitJobs, atLeader, submit.dispatchJob},
		{put, "/v1/job/{id}/dispatch/batch", submitJobs, atLeader, submit.dispatchBatch},
		{put, "/v1/job/{id}/periodic/force", submitJobs, atLeader, submit.forcePeriodic},
		{put, "/v1/job/{id}/hold", writeJobs, atLeader, control.holdJob},
		{put, "/v1/job/{id}/release", writeJobs, atLeader, control.releaseJob},
		{put, "/v1/job/{id}/priority", writeJobs, atLeader, control.setPriority},
		{put, "/v1/job/{id}/expedite", admin, atLeader, control.expediteJob},
		{get, "/v1/job/{id}/outcomes", readJobs, atLeader, jobOutcomes},
		{put, "/v1/job/{id}/retry", submitJobs, atLeader, control.retryJob},
		{put, "/v1/job/{id}/update", writeJobs, atLeader, control.updateJob},
		{put, "/v1/job/{id}/stop-indices", writeJobs, atLeader, control.stopIndices},
		{get, "/v1/run/{id}", readJobs, atLeader, readRun},
		{get, "/v1/followers/{id}", readJobs, atLeader, readFollowers},

		{get, "/v1/evaluations", readJobs, atLeader, listEvaluations},
		{get, "/v1/evaluation/{id}", readJobs, atLeader, stand.readEvaluation},
		{get, "/v1/evaluation/{id}/allocations", readJobs, atLeader, evaluationAllocations},
		{get, "/v1/allocations", readJobs, atLeader, listAllocations},
		{get, "/v1/allocation/{id}", readJobs, atLeader, readAllocation},
		{get, "/v1/client/allocation/{id}/checks", readJobs, atLeader, allocationChecks},
		{get, "/v1/client/allocation/{id}/stats", readJobs, atLeader, allocationStats},
		{get, "/v1/client/fs/logs/{id}", readJobs, atLeaderAlways, logs.streamLogs},
		{get, "/v1/event/stream", readJobs, here, events.streamEvents},

		{get, "/v1/namespaces", readCluster, atLeader, listNamespaces},
		{put, "/v1/namespace", admin, atLeader, queues.applyNamespace},
		{get, "/v1/namespace/{name}", readCluster, atLeader, readNamespace},
		{put, "/v1/namespace/{name}", admin, atLeader, queues.applyNamespace},
		{del, "/v1/namespace/{name}", admin, atLeader, queues.deleteNamespace},

		{get, "/v1/queues", readCluster, atLeader, listQueues},
		{put, "/v1/queues", admin, atLeader, queues.applyQueues},
		{get, "/v1/queue", readCluster, atLeader, readQueue},
		{del, "/v1/queue", admin, atLeader, queues.deleteQueue},
		{put, "/v1/queue/pause", adminQueue, atLeader, queues.pauseQueue},
		{put, "/v1/queue/resume", adminQueue, atLeader, queues.resumeQueue},
		{get, "/v1/queue/drains", readCluster, atLeader, listDrains},
		{put, "/v1/queue/drains", adminQueue, atLeader, queues.startDrain},
		{del, "/v1/queue/drains", adminQueue, atLeader, queues.cancelDrain},
		{get, "/v1/queue/jobs", readCluster, atLeaderAlways, stand.queueJobs},
		{get, "/v1/queue/tenants", readCluster, atLeader, queues.queueTenants},
		{put, "/v1/queue/tenants/reset", adminQueue, atLeader, queues.resetTenant},
		{put, "/v1/queue/tenants/grant", adminQueue, atLeader, queues.grantBudget},
		{get, "/v1/queue/shares", readCluster, atLeader, queues.shareHistory},
		{get, "/v1/queue/overview", readCluster, atLeaderAlways, stand.queueOverview},
		{get, "/v1/queue/preview", readCluster, atLeaderAlways, stand.previewWeights},
		{get, "/v1/queue/nodes", readCluster, atLeaderAlways, stand.queueNodes},
		{get, "/v1/queue/allocations", readJobs, atLeader, queueAllocations},
		{get, "/v1/queue/history", readJobs, atLeader, queueHistory},
		{get, "/v1/report/usage", readJobs, atLeader, queues.reportUsage},

		{get, "/v1/nodes", readCluster, atLeaderAlways, stand.listNodes},
		{get, "/v1/node/{id}", readCluster, atLeaderAlways, stand.readNode},
		{get, "/v1/node/{id}/allocations", readJobs, atLeaderAlways, stand.nodeAllocations},
		{get, "/v1/node/pools", readCluster, atLeader, listNodePools},

		{put, bootstrapPath, public, atLeader, tokens.bootstrap},
		{get, "/v1/acl/tokens", admin, atLeader, listTokens},
		{put, "/v1/acl/token", admin, atLeader, tokens.createToken},
		{get, "/v1/acl/token/self", readCluster, atLeader, ownToken},
		{del, "/v1/acl/token/{id}", admin, atLeader, tokens.revokeToken},
		{get, "/v1/caller", readCluster, here, visitors.readCaller},
		{put, "/v1/caller/sign-out", readCluster, here, visitors.signOut},

		{get, "/v1/status/leader", public, here, statusLeader},
		{get, "/v1/status/peers", public, here, statusPeers},
		{get, "/v1/agent/health", public, here, agentHealth},
		{get, "/v1/agent/members", readCluster, here, agentMembers},
		{get, "/v1/agent/self", readCluster, here, agentSelf},
		{get, "/v1/agent/pprof/{profile}", admin, here, serveProfile},
		{get, "/v1/operator/raft/configuration", readCluster, atLeader, raftConfiguration},
		{del, "/v1/operator/raft/peer", admin, atLeaderOnce, removePeer},
		{put, "/v1/operator/raft/transfer-leadership", admin, atLeaderOnce, transferLeadership},
		{get, "/v1/operator/snapshot", admin, atLeader, saveSnapshot},
		{put, "/v1/operator/snapshot", admin, atLeaderOnce, restoreSnapshot},

		{get, pluginsPath, admin, here, diagnose.listPlugins},
		{get, "/v1/regions", public, here, listRegions},
		{get, "/v1/metrics", readCluster, here, diagnose.serveMetrics},
		{put, "/v1/system/gc", admin, atLeader, queues.collectGarbage},
	}
}
