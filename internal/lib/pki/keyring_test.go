package pki_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/pki"
	"github.com/usher/usher/internal/lib/pki/pkitest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve returns the address of a port that answers 200 to whomever secure admits.
func serve(t *testing.T, secure func(net.Listener) net.Listener) string {
	port := must(net.Listen("tcp", "127.0.0.1:0"))
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), ErrorLog: pki.ErrorLog(hclog.NewNullLogger())}
	go func() { _ = server.Serve(secure(port)) }()
	t.Cleanup(func() { _ = server.Close() })
	return port.Addr().String()
}

// call trusts the CA in trust, and shows the certificate in as, if that names one.
func call(address string, trust pkitest.Folder, as config.TLS) error {
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AppendCertsFromPEM(must(os.ReadFile(trust.Of("client").CAFile)))
	if as.CertFile != "" {
		pair := must(tls.LoadX509KeyPair(as.CertFile, as.KeyFile))
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}}
	response, err := client.Get("https://" + address)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestWhomEachPortAdmits(t *testing.T) {
	ours, theirs := pkitest.New(t), pkitest.New(t)
	must(pki.Issue(string(ours), []pki.Holder{{Name: pki.ServerName}}, time.Hour, false))
	must(pki.Issue(string(ours), []pki.Holder{{Name: "expired", Hosts: []string{"old"}}}, -time.Minute, false))
	strict := ours.Of("server")
	strict.VerifyHTTPSClient = true
	raftPort, strictPort := serve(t, must(pki.Load(strict)).ForPeers), serve(t, must(pki.Load(strict)).ForClients)
	openPort := serve(t, must(pki.Load(ours.Of("server"))).ForClients)

	for name, c := range map[string]struct {
		as           config.TLS
		raft, strict bool
	}{
		"a server":                     {ours.Of("server"), true, true},
		"a client":                     {ours.Of("client"), false, true},
		"a client named like a server": {ours.Of(pki.ServerName), false, true},
		"an expired server":            {ours.Of("expired"), false, false},
		"another cluster's server":     {theirs.Of("server"), false, false},
		"no certificate":               {config.TLS{}, false, false},
	} {
		for port, admitted := range map[string]bool{raftPort: c.raft, strictPort: c.strict, openPort: true} {
			err := call(port, ours, c.as)
			assert.Equal(t, admitted, err == nil, "%s: %v", name, err)
			assert.Equal(t, !admitted, pki.IsRefusal(err), "%s: %v", name, err)
		}
	}
}

func TestTheOldestVersionOfEachPort(t *testing.T) {
	ours := pkitest.New(t)
	settings := ours.Of("server")
	usual := must(pki.Load(settings))
	settings.MinVersion = "tls13"
	old := &tls.Config{RootCAs: x509.NewCertPool(), MaxVersion: tls.VersionTLS12}
	old.RootCAs.AppendCertsFromPEM(must(os.ReadFile(settings.CAFile)))
	conn, err := tls.Dial("tcp", serve(t, usual.ForClients), old)
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	for _, port := range []string{serve(t, usual.ForPeers), serve(t, must(pki.Load(settings)).ForClients)} {
		_, err := tls.Dial("tcp", port, old)
		assert.ErrorContains(t, err, "protocol version not supported")
	}
}

func TestAServerCallsOnlyServers(t *testing.T) {
	ours, theirs := pkitest.New(t), pkitest.New(t)
	keyring := must(pki.Load(ours.Of("server")))
	for files, accepted := range map[config.TLS]bool{ours.Of("server"): true, ours.Of("client"): false, theirs.Of("server"): false} {
		files.RPC = false
		conn, err := keyring.DialPeer(t.Context(), &net.Dialer{}, serve(t, must(pki.Load(files)).ForClients))
		assert.Equal(t, !accepted, pki.IsRefusal(err), "%s: %v", files.CertFile, err)
		if accepted {
			require.NoError(t, err)
			require.NoError(t, conn.Close())
		}
	}
}

func TestAPlainRequestIsToldWhatToDo(t *testing.T) {
	address := serve(t, must(pki.Load(pkitest.New(t).Of("server"))).ForClients)
	for method, size := range map[string]int{http.MethodGet: 0, http.MethodDelete: 0, http.MethodPut: 100_000} {
		response, err := http.DefaultClient.Do(must(http.NewRequest(method, "http://"+address, bytes.NewReader(make([]byte, size)))))
		require.NoError(t, err, method)
		assert.Equal(t, http.StatusBadRequest, response.StatusCode)
		assert.Contains(t, string(must(io.ReadAll(response.Body))), "start the address with https://")
		require.NoError(t, response.Body.Close())
	}
}

func written(t *testing.T, content string) string {
	file := filepath.Join(t.TempDir(), "file.pem")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func TestABadFileIsNamedAndChangesNothing(t *testing.T) {
	ours, theirs := pkitest.New(t), pkitest.New(t)
	must(pki.Issue(string(ours), []pki.Holder{{Name: "expired", Hosts: []string{"old"}}}, -time.Minute, false))
	good := ours.Of("server")
	keyring := must(pki.Load(good))
	address, ca := serve(t, keyring.ForPeers), string(must(os.ReadFile(good.CAFile)))
	for want, spoil := range map[string]func(*config.TLS){
		`gone.pem: no such file`:              func(c *config.TLS) { c.CertFile = filepath.Join(t.TempDir(), "gone.pem") },
		`file.pem is empty`:                   func(c *config.TLS) { c.KeyFile = written(t, "") },
		`file.pem is not in PEM.*DER`:         func(c *config.TLS) { c.CAFile = written(t, "\x30\x82\x01\xff") },
		`file.pem is damaged or cut short`:    func(c *config.TLS) { c.CAFile = written(t, ca+ca[:200]) },
		`file.pem has a passphrase`:           func(c *config.TLS) { c.KeyFile = written(t, "-----BEGIN ENCRYPTED PRIVATE KEY-----\n") },
		`key.pem holds no certificate`:        func(c *config.TLS) { c.CertFile, c.KeyFile = c.KeyFile, c.CertFile },
		`key.pem is not the key of .*cert`:    func(c *config.TLS) { c.KeyFile = ours.Of("client").KeyFile },
		`cert.pem expired at`:                 func(c *config.TLS) { *c = ours.Of("expired") },
		`cert.pem is not a server's`:          func(c *config.TLS) { *c = ours.Of("client") },
		`no CA in .*ca.pem vouches for .*pem`: func(c *config.TLS) { c.CAFile = theirs.Of("server").CAFile },
		`ca_file is needed`:                   func(c *config.TLS) { c.CAFile = "" },
	} {
		bad := good
		spoil(&bad)
		assert.Regexp(t, want, keyring.Reload(bad))
		assert.NoError(t, call(address, ours, good), want)
	}

	require.NoError(t, keyring.Reload(theirs.Of("server")))
	assert.NoError(t, call(address, theirs, theirs.Of("server")))
	assert.Error(t, call(address, theirs, good), "the old CA is trusted no more")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	good := pkitest.New(t).Of("server")
	for name, save := range map[string]func(string) string{
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":              func(text string) string { return "\ufeff" + text },
		"a title":          func(text string) string { return "subject=CN = usher\n\n" + text },
		"no final newline": strings.TrimSpace,
		"UTF-16": func(text string) string {
			var wide []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
				wide = append(wide, byte(unit), byte(unit>>8))
			}
			return string(wide)
		},
	} {
		saved := good
		for _, file := range []*string{&saved.CAFile, &saved.CertFile, &saved.KeyFile} {
			*file = written(t, save(string(must(os.ReadFile(*file)))))
		}
		_, err := pki.Load(saved)
		assert.NoError(t, err, name)
	}
}

func TestFailedHandshakesDoNotFillTheLog(t *testing.T) {
	var out strings.Builder
	log := pki.ErrorLog(hclog.New(&hclog.LoggerOptions{Output: &out}))
	log.Print("http: TLS handshake error from 127.0.0.1:1: EOF")
	for range 100 {
		log.Print("http: TLS handshake error from [::1]:2: tls: bad certificate")
	}
	log.Print("http: something else")
	assert.Regexp(t, `^.*caller=.*::1.*bad certificate"\n.*something else\n$`, out.String())
}
