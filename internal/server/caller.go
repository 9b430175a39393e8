package server

import (
	"context"

	"github.com/usher/usher/state"
)

type callerKey struct{}

// As returns a context under which every command carries a token, which the state then holds it to.
func As(ctx context.Context, token *state.Token) context.Context {
	return context.WithValue(ctx, callerKey{}, token)
}

// Caller returns the token that As put in ctx, or nil.
func Caller(ctx context.Context) *state.Token {
	token, _ := ctx.Value(callerKey{}).(*state.Token)
	return token
}
