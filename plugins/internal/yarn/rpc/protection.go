package rpc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Protection is a level of hadoop.rpc.protection.
type Protection string

// The levels. Each adds to the one before.
const (
	Authentication Protection = "authentication"
	Integrity      Protection = "integrity"
	Privacy        Protection = "privacy"
)

// levels holds, strongest first, what each mechanism calls each level.
var levels = []level{{Privacy, "auth-conf", 4}, {Integrity, "auth-int", 2}, {Authentication, "auth", 1}}

type level struct {
	name      Protection
	digestQOP string
	gssapiBit byte
}

// ParseProtection reads a list of levels as Hadoop writes it.
func ParseProtection(text string) (allowed []Protection, err error) {
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r <= ' ' }) {
		name := Protection(strings.ToLower(word))
		if !slices.ContainsFunc(levels, func(l level) bool { return l.name == name }) {
			return nil, fmt.Errorf("%q is not a level of protection; use %s, %s or %s", word, Authentication, Integrity, Privacy)
		}
		allowed = append(allowed, name)
	}
	return allowed, nil
}

// agree picks the strongest level that both sides allow. An empty list allows all.
func agree(allowed []Protection, isOffered func(level) bool) (level, error) {
	var offered []Protection
	for _, l := range levels {
		if !isOffered(l) {
			continue
		}
		if len(allowed) == 0 || slices.Contains(allowed, l.name) {
			return l, nil
		}
		offered = append(offered, l.name)
	}
	return level{}, fmt.Errorf("the cluster's hadoop.rpc.protection is %q, and usher's rpc_protection is %q", offered, allowed)
}

// layer is a SASL security layer. It takes each direction's messages in order.
type layer interface {
	wrap(message []byte) ([]byte, error)
	unwrap(token []byte) ([]byte, error)
}

// maxWrapped leaves room to spare in the 64 KiB that Java's SASL offers to take.
const maxWrapped = 60 << 10

// protected is a stream that travels in pieces, each wrapped in a SASL message.
type protected struct {
	carrier *conn
	layer   layer
	unread  bytes.Reader
}

func (p *protected) Write(data []byte) (n int, err error) {
	for piece := range slices.Chunk(data, maxWrapped) {
		token, err := p.layer.wrap(piece)
		if err == nil {
			err = p.carrier.send(saslCallID, &Sasl{State: Sasl_STATE_WRAP.Enum(), Token: token})
		}
		if err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

func (p *protected) Read(into []byte) (int, error) {
	for p.unread.Len() == 0 {
		var message Sasl
		if err := p.carrier.receive(saslCallID, &message); err != nil {
			// Anyone could have sent an exception that is not wrapped, so it must not pass for Hadoop's.
			return 0, fmt.Errorf("no protected answer: %v", err)
		}
		if message.GetState() != Sasl_STATE_WRAP {
			return 0, errors.New("the server's answer lacks the protection that was agreed on")
		}
		piece, err := p.layer.unwrap(message.Token)
		if err != nil {
			return 0, err
		}
		p.unread.Reset(piece)
	}
	return p.unread.Read(into)
}
