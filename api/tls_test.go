package api

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWritePassesOverAPortWithoutTLS(t *testing.T) {
	answer := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	plain, secure := httptest.NewServer(answer), httptest.NewTLSServer(answer)
	defer plain.Close()
	defer secure.Close()
	ca, text := filepath.Join(t.TempDir(), "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	require.NoError(t, os.WriteFile(ca, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r")), 0o600))
	write := func(address string) error {
		client, err := NewClient(Config{Address: address, TLS: TLSConfig{CACert: ca}})
		require.NoError(t, err)
		defer client.Close()
		_, err = client.call(t.Context(), http.MethodPut, "/v1/queue/pause", nil, "body", nil)
		return err
	}
	assert.ErrorContains(t, write(plain.Listener.Addr().String()), "that port does not speak TLS")
	assert.NoError(t, write(plain.Listener.Addr().String()+","+secure.Listener.Addr().String()))
}
