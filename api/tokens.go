package api

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"time"
)

// Role is what a token may do. Each includes those before it.
type Role string

// The roles.
const (
	RoleRead   Role = "read"
	RoleSubmit Role = "submit"
	RoleAdmin  Role = "admin"
)

// Grant is what a token is for.
type Grant struct {
	// Name says who holds the token, in lists and in the audit log.
	Name string
	// User owns the token's jobs, and is the account that the local allocator runs them as.
	// Without one they belong to "token:NAME".
	User string
	Role Role
	// Namespaces and Queues are those that it reaches. Empty means all.
	Namespaces []string
	Queues     []string
	// Tenant, if set, is the tenant of its jobs, and it reaches no others.
	Tenant string
	// MaxPriority, if set, is the highest priority that it can give a job.
	MaxPriority int
}

// Token is a token as a server describes it.
type Token struct {
	// AccessorID names the token, and grants nothing.
	AccessorID string
	// SecretID is what a client sends. It is told once, when the token is made.
	SecretID string `json:",omitempty"`
	Grant
	CreateTime time.Time
	// ExpirationTime is zero for a token that does not expire.
	ExpirationTime time.Time `json:",omitzero"`
	CreateIndex    uint64
}

// TokenRequest is the body of a request for a token.
type TokenRequest struct {
	Grant
	// ExpirationTTL is how long it lasts. 0 means for ever.
	ExpirationTTL time.Duration
	// SecretID is made up at random if empty.
	SecretID string `json:",omitempty"`
}

// BootstrapRequest is the body of a request for the first token.
type BootstrapRequest struct {
	// BootstrapSecret is made up at random if empty.
	BootstrapSecret string
}

// NewSecret returns a secret for a token. A request that brings its own can be
// repeated after a lost answer, since servers keep only a secret's hash.
func NewSecret() string { return "usher_" + rand.Text() }

// Bootstrap makes a cluster's first admin token. It needs none, and works once.
func (c *Client) Bootstrap(ctx context.Context) (*Token, error) {
	return ask[Token](ctx, c, http.MethodPut, "/v1/acl/bootstrap", nil, BootstrapRequest{NewSecret()})
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, request TokenRequest) (*Token, error) {
	if request.SecretID == "" {
		request.SecretID = NewSecret()
	}
	return ask[Token](ctx, c, http.MethodPut, "/v1/acl/token", nil, request)
}

// Tokens lists the tokens, oldest first.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	var tokens []Token
	_, err := c.call(ctx, http.MethodGet, "/v1/acl/tokens", nil, nil, &tokens)
	return tokens, err
}

// OwnToken describes the client's token.
func (c *Client) OwnToken(ctx context.Context) (*Token, error) {
	return ask[Token](ctx, c, http.MethodGet, "/v1/acl/token/self", nil, nil)
}

// RevokeToken ends a token, and the streams that are open under it. Its jobs go on.
func (c *Client) RevokeToken(ctx context.Context, accessorID string) error {
	_, err := c.call(ctx, http.MethodDelete, "/v1/acl/token/"+url.PathEscape(accessorID), nil, nil, nil)
	return err
}
