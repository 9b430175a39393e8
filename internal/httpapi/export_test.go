package httpapi

// RouteNames returns every route, as "METHOD PATTERN", and the audit log's name for it.
func RouteNames() map[string]string {
	names := map[string]string{}
	for _, route := range routes {
		names[route.name()] = actions[route.name()]
	}
	return names
}
