// Package pki makes a cluster's certificates, and keeps a server's in force.
//
// One CA signs for servers and clients alike. What sets a server's certificate
// apart is ServerName, which both ends of the raft port demand of each other.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"time"
)

// ServerName is a DNS name in the certificate of every server, and of nothing else. It is never looked up.
const ServerName = "server.global.usher"

const (
	authorityLife = 10 * 365 * 24 * time.Hour
	// clockSkew is how far back a certificate is dated, for machines whose clocks lag.
	clockSkew = time.Hour
)

// pemPair is a certificate and its private key, in PEM.
type pemPair struct {
	Cert, Key []byte
	Expires   time.Time
}

// authority is a CA that can sign.
type authority struct {
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// newAuthority makes a CA, and returns what is to be saved of it.
func newAuthority() (*authority, pemPair, error) {
	pair, err := new(authority).sign(&x509.Certificate{
		// The name differs from every other's, so that two can be trusted side by side.
		Subject: pkix.Name{CommonName: "usher CA " + rand.Text()[:8]},
		IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, authorityLife)
	if err != nil {
		return nil, pemPair{}, err
	}
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	return &authority{parsed.Leaf, parsed.PrivateKey}, pair, err
}

// loadAuthority reads a CA from its files. If certFile holds several, the key's comes first.
func loadAuthority(certFile, keyFile string) (*authority, error) {
	pair, err := readPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	if !pair.Leaf.IsCA {
		return nil, fmt.Errorf("%s is not a CA's certificate", certFile)
	}
	return &authority{pair.Leaf, pair.PrivateKey}, checkDates(certFile, pair.Leaf)
}

// issueServer issues the certificate of a server that clients reach by any of hosts, or on loopback.
func (a *authority) issueServer(hosts []string, life time.Duration) (pemPair, error) {
	cert := &x509.Certificate{
		Subject: pkix.Name{CommonName: ServerName}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	all := slices.Concat(hosts, []string{"localhost", "127.0.0.1", "::1", ServerName})
	for i, host := range all {
		if slices.Index(all, host) < i {
			continue
		} else if ip := net.ParseIP(host); ip != nil {
			cert.IPAddresses = append(cert.IPAddresses, ip)
		} else {
			cert.DNSNames = append(cert.DNSNames, host)
		}
	}
	return a.sign(cert, life)
}

// issueClient issues a certificate that is good for calling the HTTP port and nothing else, whatever its name.
func (a *authority) issueClient(name string, life time.Duration) (pemPair, error) {
	return a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, life)
}

// sign gives cert a new key. An authority that has no certificate yet signs with that key.
func (a *authority) sign(cert *x509.Certificate, life time.Duration) (pemPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return pemPair{}, err
	}
	now := time.Now()
	cert.NotBefore, cert.NotAfter, cert.BasicConstraintsValid = now.Add(-clockSkew), now.Add(life), true
	signer := *a
	if signer.cert == nil {
		signer = authority{cert, key}
	} else if cert.NotAfter.After(signer.cert.NotAfter) {
		cert.NotAfter = signer.cert.NotAfter
	}
	certDER, err := x509.CreateCertificate(rand.Reader, cert, signer.cert, key.Public(), signer.key)
	if err != nil {
		return pemPair{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return pemPair{
		Cert:    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		Key:     pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		Expires: cert.NotAfter,
	}, err
}
