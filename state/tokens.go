package state

import (
	"iter"
	"slices"
	"time"

	"github.com/usher/usher/state/message"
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

// Expired reports whether the token has expired by a wall time.
func (t *Token) Expired(wall int64) bool { return t.ExpireTime != 0 && t.ExpireTime <= wall }

func (c *Command_CreateToken) apply(tx *transaction) (*Result, error) {
	token, bootstrap := copyOf(c.CreateToken.Token), c.CreateToken.Bootstrap
	if token.Id == "" || len(token.Hash) == 0 {
		return nil, Refuse(ErrInvalid, message.BadToken)
	}
	if bootstrap != nil && *bootstrap != tx.header.BootstrapIndex {
		return nil, Refuse(ErrConflict, message.Bootstrapped, tx.header.BootstrapIndex)
	}
	if tx.Token(token.Hash) != nil {
		return nil, Refuse(ErrConflict, message.SecretTaken)
	}
	all := slices.Collect(tx.Tokens())
	forgotten := slices.DeleteFunc(slices.Clone(all), func(t *Token) bool { return !t.Expired(tx.wall - expiredTokenLife.Nanoseconds()) })
	if bootstrap == nil && len(all)-len(forgotten) >= maxTokens {
		return nil, Refuse(ErrConflict, message.MaxTokens, maxTokens)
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
	return nil, Refuse(ErrNotFound, message.NoSuchToken)
}
