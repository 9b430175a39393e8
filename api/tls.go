package api

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// TLSConfig names the PEM files for talking to servers over TLS.
type TLSConfig struct {
	// CACert holds the CAs that may vouch for a server. Empty means the system's.
	CACert string
	// ClientCert and ClientKey are for servers that set verify_https_client.
	ClientCert, ClientKey string
	// ServerName is the name to look for in a server's certificate. Empty means the host in its address.
	ServerName string
}

// maxPEM is several times the size of a system's whole list of CAs.
const maxPEM = 4 << 20

func (c TLSConfig) load() (*tls.Config, error) {
	config := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}
	if c.CACert != "" {
		text, err := readPEM("the CA", c.CACert)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no certificate in PEM: set USHER_CACERT or -ca-cert to the cluster's ca.pem", c.CACert)
		}
	}
	if c.ClientCert == "" && c.ClientKey == "" {
		return config, nil
	} else if c.ClientCert == "" || c.ClientKey == "" {
		return nil, errors.New("a client certificate and its key go together: set both USHER_CLIENT_CERT and USHER_CLIENT_KEY, or -client-cert and -client-key")
	}
	cert, certErr := readPEM("the client certificate", c.ClientCert)
	key, keyErr := readPEM("the client key", c.ClientKey)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a certificate and its key (%w): use the two that were made together", c.ClientCert, c.ClientKey, err)
	}
	// It is sent even if the server names other CAs, so that the refusal says why.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, nil
}

// readPEM takes UTF-8 or UTF-16, with any line ends and the mark that some editors put first.
func readPEM(what, file string) ([]byte, error) {
	in, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", what, err)
	}
	defer in.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(in, maxPEM), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", what, err)
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), nil
}

// tlsAdvice says what to do about a failed handshake. For any other error it is empty.
func tlsAdvice(err error) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "use an address that the server's certificate names, or set USHER_TLS_SERVER_NAME or -tls-server-name to one"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "check this machine's clock, or have the server's certificate renewed"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "set USHER_CACERT or -ca-cert to the ca.pem of this cluster"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return "that port does not speak TLS, so start its address with http://, or give the server a tls block"
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate") {
		return "the server wants a current client certificate from its own CA, so set USHER_CLIENT_CERT and USHER_CLIENT_KEY, or -client-cert and -client-key"
	}
	return ""
}
