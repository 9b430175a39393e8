package httpapi

import "github.com/usher/usher/api"

// RouteNames returns every route, as "METHOD PATTERN", and the audit log's name for it.
func RouteNames() map[string]string {
	names := map[string]string{}
	for _, route := range routesOf(Options{}, nil, nil, nil) {
		names[route.name()] = actions[route.name()]
	}
	return names
}

// RouteRoles returns the least role that each route takes, as the OpenAPI file names it.
func RouteRoles() map[string]string {
	names := map[permission]string{
		public: "none", readCluster: "read", readJobs: "read", writeJobs: "submit", submitJobs: "submit", adminQueue: "admin", admin: "cluster-admin",
	}
	least := map[string]string{}
	for _, route := range routesOf(Options{}, nil, nil, nil) {
		least[route.name()] = names[route.needs]
	}
	return least
}

// OwnWireTypes are the answers that neither package api nor Nomad's client has a type for.
var OwnWireTypes = []any{api.ListedJob{}, dispatchAnswer{}}

// MaxRunRows is for a test that is not parallel to lower.
var MaxRunRows = &maxRunRows
