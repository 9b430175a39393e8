// Package pkitest makes a cluster's certificates for a test.
package pkitest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/pki"
)

// Folder holds a new CA, and the certificates of a "server" on loopback and of a "client".
type Folder string

// New makes a Folder that lasts as long as the test.
func New(t testing.TB) Folder {
	t.Helper()
	dir := t.TempDir()
	_, err := pki.Init(dir, []pki.Holder{{Name: "server", Hosts: []string{"127.0.0.1"}}, {Name: "client"}}, 365*24*time.Hour)
	require.NoError(t, err)
	return Folder(dir)
}

// Of returns the settings that secure both ports with a holder's files.
func (f Folder) Of(holder string) config.TLS {
	in := func(name string) string { return filepath.Join(string(f), holder, name) }
	return config.TLS{HTTP: true, RPC: true, CAFile: in(pki.CAFile), CertFile: in(pki.CertFile), KeyFile: in(pki.KeyFile)}
}

// HCL returns the server's tls block, with more inside it.
func (f Folder) HCL(more string) string {
	s := f.Of("server")
	return fmt.Sprintf("tls {\n  http = true\n  rpc = true\n  ca_file = %q\n  cert_file = %q\n  key_file = %q\n  %s\n}\n", s.CAFile, s.CertFile, s.KeyFile, more)
}
