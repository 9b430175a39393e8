// Package kerberos gets tickets from a keytab or a ticket cache, keeps them
// fresh, and proves an identity with them to Hadoop's RPC and web ports.
package kerberos

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/usher/usher/plugins/internal/ctxtime"
)

const (
	renewalCheck = time.Second
	// refusalPause keeps retries from hammering a KDC that is down or says no.
	refusalPause = 5 * time.Second
)

// Principal is a Kerberos identity.
type Principal struct{ Name, Realm string }

func (p Principal) String() string { return p.Name + "@" + p.Realm }

func (p Principal) components() types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, p.Name)
}

func (p Principal) granter() Principal { return Principal{"krbtgt/" + p.Realm, p.Realm} }

type ticket struct {
	messages.Ticket
	key                    types.EncryptionKey
	start, end, renewUntil time.Time
}

func issued(reply messages.KDCRepFields) ticket {
	part := reply.DecryptedEncPart
	return ticket{Ticket: reply.Ticket, key: part.Key, start: time.Now(), end: part.EndTime, renewUntil: part.RenewTill}
}

func (t ticket) valid() bool { return time.Now().Before(t.end) }

// fresh reports whether half of the ticket's life is left.
func (t ticket) fresh() bool { return t.valid() && time.Until(t.end) > time.Since(t.start) }

// Login is a principal and the source of its tickets. The source is read again
// whenever a ticket is due, so that it can be replaced under a running server.
type Login struct {
	Conf      Conf
	Principal Principal
	// One of these paths is set.
	Keytab, TicketCache string

	mu        sync.Mutex
	granting  ticket
	services  map[string]ticket
	refusal   error
	refusedAt time.Time
}

// KeepFresh renews the ticket from a cache until ctx ends, since hours may pass
// between its uses. A keytab needs none of this: it gives a new one at any time.
func (l *Login) KeepFresh(ctx context.Context) {
	for l.Keytab == "" {
		l.mu.Lock()
		_ = l.refresh() // The next use reports it.
		l.mu.Unlock()
		if !ctxtime.Sleep(ctx, renewalCheck) {
			return
		}
	}
}

// ticketFor returns a ticket for a service in the principal's own realm.
func (l *Login) ticketFor(service string) (ticket, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.services[service]
	if held.fresh() {
		return held, nil
	}
	next, err := l.fetch(service)
	if err != nil && held.valid() {
		return held, nil
	} else if err != nil {
		return ticket{}, err
	}
	if l.services == nil {
		l.services = map[string]ticket{}
	}
	l.services[service] = next
	return next, nil
}

func (l *Login) fetch(name string) (ticket, error) {
	if err := l.refresh(); err != nil && !l.granting.valid() {
		return ticket{}, err
	}
	service := Principal{name, l.Principal.Realm}
	t, err := l.exchange(service, false)
	if err != nil {
		return ticket{}, fmt.Errorf("%s got no ticket for %s: %s", l.Principal, service, explain(err))
	}
	return t, nil
}

// refresh replaces the ticket-granting ticket once it is half spent.
func (l *Login) refresh() error {
	switch {
	case l.granting.fresh():
		return nil
	case l.refusal != nil && time.Since(l.refusedAt) < refusalPause:
		return l.refusal
	case l.Keytab != "":
		l.refusal = l.logIn()
	default:
		l.refusal = l.renew()
	}
	l.refusedAt = time.Now()
	return l.refusal
}

func (l *Login) logIn() error {
	table, usable, err := readKeytab(l.Keytab, l.Principal)
	if err != nil {
		return err
	}
	kdc := l.client(table, usable)
	request, err := messages.NewASReqForTGT(l.Principal.Realm, kdc.Config, l.Principal.components())
	if err != nil {
		return err
	}
	reply, err := kdc.ASExchange(l.Principal.Realm, request, 0)
	if err != nil {
		return fmt.Errorf("cannot log in as %s with the keytab %s: %s", l.Principal, l.Keytab, explain(err))
	}
	l.granting = issued(reply.KDCRepFields)
	return nil
}

// renew takes a newer ticket from the cache, or else has the KDC extend the one in hand.
func (l *Login) renew() error {
	cached, err := readCache(l.TicketCache, l.Principal)
	if err == nil && cached.end.After(l.granting.end) {
		l.granting = cached
	}
	switch t := l.granting; {
	case !t.valid() && err != nil:
		return err
	case !t.valid():
		return fmt.Errorf("the ticket of %s from the cache %s expired at %s; run kinit, or use a keytab",
			l.Principal, l.TicketCache, t.end.UTC().Format(time.RFC3339))
	case t.fresh() || !t.renewUntil.After(t.end):
		return nil
	}
	renewed, err := l.exchange(l.Principal.granter(), true)
	if err != nil {
		return fmt.Errorf("cannot renew the ticket of %s from the cache %s: %s", l.Principal, l.TicketCache, explain(err))
	}
	l.granting = renewed
	return nil
}

func (l *Login) exchange(service Principal, renewal bool) (ticket, error) {
	kdc := l.client(keytab.New(), keyTypes)
	defer kdc.Destroy()
	_, reply, err := kdc.TGSREQGenerateAndExchange(service.components(), service.Realm, l.granting.Ticket, l.granting.key, renewal)
	return issued(reply.KDCRepFields), err
}

// client serves for one exchange. The library's own sessions neither read a
// file again nor renew a ticket from a cache until it is used.
func (l *Login) client(table *keytab.Keytab, loginKeyTypes []int32) *client.Client {
	conf := *l.Conf.parsed
	conf.LibDefaults.DefaultTktEnctypeIDs, conf.LibDefaults.DefaultTGSEnctypeIDs = loginKeyTypes, keyTypes
	// Active Directory does not answer the library's probe for FAST.
	return client.NewWithKeytab(l.Principal.Name, l.Principal.Realm, table, &conf, client.DisablePAFXFAST(true))
}

// explain words the common failures. The library keeps their codes only as text.
func explain(err error) string {
	const staleKey = "the KDC has another key for that principal; export the keytab again"
	for _, known := range [][2]string{
		{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know that principal"},
		{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "the KDC does not know that service"},
		{"KDC_ERR_PREAUTH_FAILED", staleKey},
		{"error decrypting EncPart of AS_REP", staleKey},
		{"KRB_AP_ERR_SKEW", "this machine's clock is too far from the KDC's"},
	} {
		if strings.Contains(err.Error(), known[0]) {
			return known[1]
		}
	}
	text := err.Error()
	if _, cause, ok := strings.Cut(text, " to KDC: "); ok {
		return cause
	}
	return text
}
