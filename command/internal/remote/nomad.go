package remote

import (
	"context"

	nomad "github.com/hashicorp/nomad/api"
)

func Reading(ctx context.Context) *nomad.QueryOptions {
	return new(nomad.QueryOptions).WithContext(ctx)
}
func Writing(ctx context.Context) *nomad.WriteOptions {
	return new(nomad.WriteOptions).WithContext(ctx)
}

// Value returns what p points to, or the zero value. Nomad's types are mostly pointers.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
