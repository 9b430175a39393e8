package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATLSBlockIsJudgedOnceEveryFileIsRead(t *testing.T) {
	inFolder(t, map[string]string{
		"ports.hcl": "tls {\n  http = true\n  rpc = true\n  verify_server_hostname = true\n  tls_min_version = \"TLS13\"\n}",
		"pair.hcl":  "tls {\n  cert_file = \"c\"\n  key_file = \"k\"\n}",
		"ca.hcl":    `tls { ca_file = "a" }`,
		"mixed.hcl": `tls { rpc_upgrade_mode = true }`,
		"idle.hcl":  `tls { verify_https_client = true }`,
	})
	whole, err := Load("ports.hcl", "pair.hcl", "ca.hcl")
	require.NoError(t, err)
	assert.Equal(t, TLS{HTTP: true, RPC: true, CAFile: "a", CertFile: "c", KeyFile: "k", MinVersion: "tls13"}, whole.TLS)
	for want, files := range map[string][]string{
		"cert_file and key_file are both needed": {"ports.hcl", "ca.hcl"},
		"ca_file is needed":                      {"ports.hcl", "pair.hcl"},
		"restart the servers together":           {"mixed.hcl"},
		"verify_https_client needs http = true":  {"idle.hcl"},
	} {
		_, err := Load(files...)
		assert.ErrorContains(t, err, want)
	}
}
