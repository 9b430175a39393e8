package state

import (
	"iter"
	"slices"
	"time"
)

// maxTokens keeps the table small enough to be searched by ID without an index.
const maxTokens = 10_000

// expiredTokenLife is how long an expired token is kept, so that its holder can be told why it fails.
const expiredTokenLife = 7 * 24 * time.Hour

var tokens = table[Token]{
	name: "tokens",
	key:  func(t *Token) []byte { return t.Hash },
}

// Token returns the token whose secret has that hash, or nil. It may have expired.
func (v *View) Token(hash []byte) *Token { return tokens.get(v.txn, hash) }

// WatchToken returns a channel that closes once the token has gone or appeared.
func (v *View) WatchToken(hash []byte) <-chan struct{} { return tokens.watch(v.txn, hash) }

// Tokens yields all tokens, in no useful order.
func (v *View) Tokens() iter.Seq[*Token] { return tokens.all(v.txn) }

// FindToken is Token with an error for the user, which it also gives for a token that has expired by a wall time.
func (v *View) FindToken(hash []byte, wall int64) (*Token, error) {
	token := v.Token(hash)
	if token == nil {
		return nil, deny("the token is unknown or has been revoked: ask an admin for a new one")
	}
	if token.expired(wall) {
		return nil, deny("the token expired at %s: ask an admin for a new one", time.Unix(0, token.ExpireTime).UTC().Format(time.RFC3339))
	}
	return token, nil
}

func (t *Token) expired(wall int64) bool { return t.ExpireTime != 0 && t.ExpireTime <= wall }

func (c *Command_CreateToken) apply(tx *transaction) (*Result, error) {
	token, bootstrap := copyOf(c.CreateToken.Token), c.CreateToken.Bootstrap
	if token.Id == "" || len(token.Hash) == 0 {
		return nil, refuse(ErrInvalid, "a token needs an ID and a secret")
	}
	if bootstrap != nil && *bootstrap != tx.header.BootstrapIndex {
		return nil, refuse(ErrConflict, "the cluster has been bootstrapped already, at index %d: ask its admin for a token", tx.header.BootstrapIndex)
	}
	if tx.Token(token.Hash) != nil {
		return nil, refuse(ErrConflict, "another token has that secret: choose another, or leave it out to have one made")
	}
	all := slices.Collect(tx.Tokens())
	forgotten := slices.DeleteFunc(slices.Clone(all), func(t *Token) bool { return !t.expired(tx.wall - expiredTokenLife.Nanoseconds()) })
	if bootstrap == nil && len(all)-len(forgotten) >= maxTokens {
		return nil, refuse(ErrConflict, "the cluster has reached the limit of %d tokens: revoke some", maxTokens)
	}

	for _, old := range forgotten {
		tokens.remove(tx.txn, old)
	}
	token.CreateTime, token.CreateIndex = tx.wall, tx.header.Index
	tokens.put(tx.txn, token)
	tx.header.TokensIndex = tx.header.Index
	if bootstrap != nil {
		tx.header.BootstrapIndex = tx.header.Index
	}
	return &Result{}, nil
}

func (c *Command_RevokeToken) apply(tx *transaction) (*Result, error) {
	for _, token := range slices.Collect(tx.Tokens()) {
		if token.Id == c.RevokeToken.Id {
			tokens.remove(tx.txn, token)
			tx.header.TokensIndex = tx.header.Index
			return &Result{}, nil
		}
	}
	// What was given is not quoted: it may be a secret, pasted by mistake.
	return nil, refuse(ErrNotFound, "no token has that ID: \"usher acl token list\" shows the IDs")
}
