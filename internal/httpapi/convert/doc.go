// Package convert turns the state's rows into what the HTTP API sends: Nomad's
// types and those of package api. It knows nothing of requests or tokens, so
// whoever calls it has decided that the row may be seen.
package convert
