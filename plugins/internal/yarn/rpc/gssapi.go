package rpc

import (
	"errors"
	"fmt"
	"net"
	"path"
	"strings"

	"github.com/usher/usher/plugins/internal/yarn/kerberos"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// Security is what a cluster asks for beyond a user's name and YARN's tokens.
type Security struct {
	// Protection lists the levels to accept. If it is empty, all will do.
	Protection []Protection
	// Login is nil on a cluster without Kerberos.
	Login *kerberos.Login
	// ManagerPrincipal is whom a ResourceManager must prove to be, without the
	// realm. _HOST stands for the host that was dialled, and * for any.
	ManagerPrincipal string
}

// mechanism returns how to authenticate a call, or nil if a name is enough.
func (s Security) mechanism(address string, call protocol.Call) mechanism {
	switch {
	case call.Token != nil:
		return newDigest(call.Token, s.Protection...)
	case s.Login != nil:
		host, _, _ := net.SplitHostPort(address)
		return &gssapi{Security: s, expected: strings.ReplaceAll(s.ManagerPrincipal, "_HOST", strings.ToLower(host))}
	}
	return nil
}

// advise adds what to do about the refusals that a secured cluster gives a new client.
func (s Security) advise(err error, user string) error {
	switch {
	case protocol.Says(err, "SIMPLE authentication is not enabled"):
		return fmt.Errorf("%w; the cluster uses Kerberos, so set principal and keytab", err)
	case s.Login != nil && protocol.Says(err, "is not allowed to impersonate", "Unauthorized connection for super-user"):
		short, _, _ := strings.Cut(s.Login.Principal.Name, "/")
		return fmt.Errorf("%w; at the ResourceManager, hadoop.proxyuser.%s.users must list %s and .hosts usher's servers", err, short, user)
	}
	return err
}

// gssapi is the Kerberos mechanism of RFC 4752, and then its security layer.
type gssapi struct {
	Security
	expected string

	session   *kerberos.Session
	confirmed bool
	agreed    Protection
}

func (*gssapi) name() string { return "KERBEROS/GSSAPI" }

func (g *gssapi) respond(offer *Sasl_Offer, challenge []byte) (response []byte, err error) {
	switch {
	case g.session == nil:
		// Taken on trust, the name would let any service in the realm pose as the ResourceManager.
		service := offer.GetProtocol() + "/" + offer.GetServerId()
		if matched, _ := path.Match(g.expected, service); !matched {
			return nil, fmt.Errorf("its principal is %q, and resource_manager_principal expects %q", service, g.expected)
		}
		g.session, response, err = g.Login.Begin(service)
		return response, err
	case !g.confirmed:
		err = g.session.Confirm(challenge)
		g.confirmed = err == nil
		return []byte{}, err
	}

	// Each side sends a byte of levels, and three for the longest message that it takes.
	terms, err := g.session.Unwrap(challenge, false)
	if err != nil {
		return nil, err
	} else if len(terms) != 4 || g.agreed != "" {
		return nil, errors.New("the server's GSSAPI terms are malformed")
	}
	chosen, err := agree(g.Protection, func(l level) bool { return terms[0]&l.gssapiBit != 0 })
	if err != nil {
		return nil, err
	}
	answer := []byte{chosen.gssapiBit, 0xFF, 0xFF, 0xFF}
	if g.agreed = chosen.name; g.agreed == Authentication {
		clear(answer[1:])
	}
	return g.session.Wrap(answer, false)
}

func (g *gssapi) finish([]byte) (layer, error) {
	switch g.agreed {
	case "":
		return nil, errors.New("the server ended the Kerberos exchange early")
	case Authentication:
		return nil, nil
	}
	return g, nil
}

func (g *gssapi) wrap(message []byte) ([]byte, error) {
	return g.session.Wrap(message, g.agreed == Privacy)
}

func (g *gssapi) unwrap(token []byte) ([]byte, error) {
	return g.session.Unwrap(token, g.agreed == Privacy)
}
