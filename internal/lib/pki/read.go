package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/usher/usher/internal/lib/hcltext"
)

var (
	pemStart  = []byte("-----BEGIN ")
	certStart = []byte("-----BEGIN CERTIFICATE-----")
)

// readPEM takes a file in any encoding that an editor may have saved it in.
func readPEM(file string) ([]byte, error) {
	data, err := hcltext.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("%s is empty: copy it again", file)
	}
	text, err := hcltext.Clean(data)
	if err != nil || !bytes.Contains(text, pemStart) {
		return nil, fmt.Errorf("%s is not in PEM, the text form that starts with %q: openssl converts DER and PKCS #12 to it", file, pemStart)
	}
	return text, nil
}

// readCerts returns a file's certificates and its text. A damaged one is an error, not one fewer to trust.
func readCerts(file string) ([]*x509.Certificate, []byte, error) {
	text, err := readPEM(file)
	if err != nil {
		return nil, nil, err
	}
	var certs []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, nil, fmt.Errorf("certificate %d in %s is damaged (%w): copy the file again", len(certs)+1, file, err)
		}
		certs = append(certs, cert)
	}
	if len(certs) < bytes.Count(text, certStart) {
		return nil, nil, fmt.Errorf("a certificate in %s is damaged or cut short: copy the file again", file)
	} else if len(certs) == 0 {
		return nil, nil, fmt.Errorf("%s holds no certificate: is it a key?", file)
	}
	return certs, text, nil
}

func readPair(certFile, keyFile string) (tls.Certificate, error) {
	_, cert, err := readCerts(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	if bytes.Contains(key, []byte("ENCRYPTED PRIVATE KEY")) || bytes.Contains(key, []byte("4,ENCRYPTED")) {
		return tls.Certificate{}, fmt.Errorf("the key in %s has a passphrase: remove it with `openssl pkey`", keyFile)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s is not the key of %s (%w): use the two that were made together", keyFile, certFile, err)
	}
	return pair, nil
}

func checkDates(file string, cert *x509.Certificate) error {
	switch now := time.Now(); {
	case now.After(cert.NotAfter):
		return fmt.Errorf("the certificate in %s expired at %s: renew it", file, cert.NotAfter.Format(time.RFC3339))
	case now.Before(cert.NotBefore):
		return fmt.Errorf("the certificate in %s is not valid until %s: check this machine's clock", file, cert.NotBefore.Format(time.RFC3339))
	}
	return nil
}
