package command

import (
	"context"

	nomad "github.com/hashicorp/nomad/api"
)

func reading(ctx context.Context) *nomad.QueryOptions {
	return new(nomad.QueryOptions).WithContext(ctx)
}
func writing(ctx context.Context) *nomad.WriteOptions {
	return new(nomad.WriteOptions).WithContext(ctx)
}

// value returns what p points to, or the zero value. Nomad's types are mostly pointers.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
