package pki

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/agent/config"
)

// Keyring holds the certificates in force. Each new connection takes the latest.
type Keyring struct{ current atomic.Pointer[configs] }

// configs are what one reading of the files gave.
type configs struct {
	fromClients, fromPeers, toPeers *tls.Config
	expires                         time.Time
}

// Load reads and checks the files that settings name.
func Load(settings config.TLS) (*Keyring, error) {
	k := &Keyring{}
	if err := k.Reload(settings); err != nil {
		return nil, err
	}
	return k, nil
}

// Reload puts new files in force, or after an error leaves all as it was.
func (k *Keyring) Reload(settings config.TLS) error {
	next, err := readConfigs(settings)
	if err != nil {
		return fmt.Errorf("the tls block: %w", err)
	}
	k.current.Store(next)
	return nil
}

// Expires returns when the server's certificate, or a CA above it, runs out.
func (k *Keyring) Expires() time.Time { return k.current.Load().expires }

// ForClients secures the HTTP port.
func (k *Keyring) ForClients(port net.Listener) net.Listener {
	const advice = "this port speaks only TLS: start the address with https://, and name the cluster's CA with -ca-cert or USHER_CACERT"
	return listen(port, advice, func() *tls.Config { return k.current.Load().fromClients })
}

// ForPeers secures the raft port, where it admits only servers.
func (k *Keyring) ForPeers(port net.Listener) net.Listener {
	const advice = "this is usher's raft port, and it speaks only TLS: every server needs tls { rpc = true }, and clients use the HTTP port"
	return listen(port, advice, func() *tls.Config { return k.current.Load().fromPeers })
}

// DialPeer connects to a raft port, and accepts only a server there.
func (k *Keyring) DialPeer(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
	return (&tls.Dialer{NetDialer: dialer, Config: k.current.Load().toPeers}).DialContext(ctx, "tcp", address)
}

func readConfigs(settings config.TLS) (*configs, error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	pair, err := readPair(settings.CertFile, settings.KeyFile)
	if err != nil {
		return nil, err
	}
	if err := checkDates(settings.CertFile, pair.Leaf); err != nil {
		return nil, err
	}
	// Never nil, which would mean every CA that the system trusts.
	trusted := x509.NewCertPool()
	if settings.CAFile != "" {
		authorities, _, err := readCerts(settings.CAFile)
		if err != nil {
			return nil, err
		}
		for _, authority := range authorities {
			trusted.AddCert(authority)
		}
	}
	own := []tls.Certificate{pair}
	c := &configs{
		expires:     pair.Leaf.NotAfter,
		fromClients: &tls.Config{Certificates: own, ClientCAs: trusted, MinVersion: tls.VersionTLS12},
		fromPeers: &tls.Config{
			Certificates: own, ClientCAs: trusted, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
			ClientAuth: tls.RequireAndVerifyClientCert, VerifyConnection: requireServer,
		},
		toPeers: &tls.Config{Certificates: own, RootCAs: trusted, MinVersion: tls.VersionTLS13, ServerName: ServerName, VerifyConnection: requireServer},
	}
	if settings.MinVersion == "tls13" {
		c.fromClients.MinVersion = tls.VersionTLS13
	}
	if settings.VerifyHTTPSClient {
		c.fromClients.ClientAuth = tls.RequireAndVerifyClientCert
	}
	if settings.RPC {
		c.expires, err = checkAsPeer(settings, pair, trusted)
	}
	return c, err
}

// isServer wants the name itself, since a wildcard may have been issued with no thought of usher.
func isServer(cert *x509.Certificate) bool { return slices.Contains(cert.DNSNames, ServerName) }

// requireServer runs once the other end's chain has been verified.
func requireServer(connection tls.ConnectionState) error {
	if cert := connection.PeerCertificates[0]; !isServer(cert) {
		return &tls.CertificateVerificationError{Err: fmt.Errorf("%q is not a server: its certificate lacks the name %s", cert.Subject.CommonName, ServerName)}
	}
	return nil
}

// checkAsPeer judges a server's own certificate as the others will, and returns when its chain expires.
func checkAsPeer(settings config.TLS, pair tls.Certificate, trusted *x509.CertPool) (time.Time, error) {
	if !isServer(pair.Leaf) {
		return time.Time{}, fmt.Errorf("%s is not a server's certificate, since it lacks the DNS name %s: make one with `usher tls issue`", settings.CertFile, ServerName)
	}
	options := x509.VerifyOptions{Roots: trusted, Intermediates: x509.NewCertPool()}
	for _, der := range pair.Certificate[1:] {
		cert, _ := x509.ParseCertificate(der) // readCerts has parsed it.
		options.Intermediates.AddCert(cert)
	}
	var chains [][]*x509.Certificate
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		var err error
		options.KeyUsages = []x509.ExtKeyUsage{usage}
		chains, err = pair.Leaf.Verify(options)
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.IncompatibleUsage {
			return time.Time{}, fmt.Errorf("%s must allow both serverAuth and clientAuth, since servers call each other", settings.CertFile)
		} else if err != nil {
			return time.Time{}, fmt.Errorf("no CA in %s vouches for %s (%w): use the CA that signed it", settings.CAFile, settings.CertFile, err)
		}
	}
	return slices.MinFunc(chains[0], func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter, nil
}
