package httpapi

// gaps are the routes of Nomad's that usher lacks, each with what to do instead.
var gaps = []struct {
	reason   string
	patterns []string
}{
	{"it keeps only a job's latest version, so run the version that you want again", []string{
		"/v1/job/{id}/versions", "/v1/job/{id}/revert", "/v1/job/{id}/stable", "/v1/job/{id}/tag",
	}},
	{`it keeps a job's spec but not its source text; "job inspect" prints the spec`, []string{"/v1/job/{id}/submission"}},
	{"to change a count, run the job again with the new one", []string{"/v1/job/{id}/scale", "/v1/scaling/{any}"}},
	{`it reconsiders waiting jobs by itself; "usher job explain" says what one waits for`, []string{
		"/v1/job/{id}/evaluate", "/v1/node/{id}/evaluate", "/v1/evaluations", "/v1/evaluations/count", "/v1/system/reconcile/summaries",
	}},
	{"it runs batch jobs only, so send service jobs straight to Nomad", []string{
		"/v1/deployments", "/v1/deployment/{any}", "/v1/services", "/v1/service/{any}", "/v1/job/{id}/services", "/v1/allocation/{id}/services",
	}},
	{"it does not measure what nodes consume; the engine does", []string{"/v1/client/stats"}},
	{`it cannot reach into a running task; "job stop" stops one, and "alloc logs" shows its output`, []string{
		"/v1/client/{any}", "/v1/allocation/{id}/stop", "/v1/job/{id}/action", "/v1/job/{id}/actions",
	}},
	{`nodes belong to the engine, so change them there; "usher queue pause" stops a whole queue`, []string{
		"/v1/node/{id}/drain", "/v1/node/{id}/eligibility", "/v1/node/{id}/purge",
	}},
	{`a node pool is a queue here; see "usher queue show" and "usher queue apply"`, []string{"/v1/node/pools", "/v1/node/pool/{any}"}},
	{"tenants' shares and limits are set in the queue's config", []string{"/v1/quotas", "/v1/quota/{any}", "/v1/operator/scheduler/{any}"}},
	{`its tokens have roles in place of policies; see "usher acl token create"`, []string{"/v1/acl/{any}"}},
	{"that belongs to the engine, so ask Nomad itself", []string{
		"/v1/vars", "/v1/var/{any}", "/v1/volumes", "/v1/volume/{any}", "/v1/sentinel/{any}", "/v1/search", "/v1/search/fuzzy",
	}},
}
