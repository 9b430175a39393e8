package command_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/pki/pkitest"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// privateFiles returns the contents of the files under dir, which must all be for their owner alone.
func privateFiles(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		assert.Zero(t, info.Mode()&0o077, path)
		if !info.IsDir() {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			files[strings.TrimPrefix(path, dir+"/")] = string(content)
		}
		return nil
	}))
	return files
}

func TestCertificatesArePrivateAndNeverOverwrittenUnasked(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "tls")
	tls := func(line string) testbinary.Result {
		return testbinary.Run(t, append(strings.Fields("tls "+line), "-dir", dir)...)
	}
	assert.Contains(t, tls("issue one").Stderr, "make one with `usher tls init`")
	assert.Contains(t, tls("init One.example,192.0.2.1 [2001:db8::1]").Stdout, "the server at one.example, 192.0.2.1")
	before := privateFiles(t, dir)
	assert.Len(t, before, 2+3*3)

	for line, want := range map[string]string{
		"init two":                 "ca-key.pem: file already exists, so nothing was written",
		"issue two one.example":    "Give -replace to renew it",
		"issue two two":            "two is needed twice",
		"issue -replace ca.pem":    "ca.pem is needed twice",
		"issue ../two":             "is not a DNS name or IP address",
		"issue two:4747":           "leave out any scheme and port",
		"issue 192.0.2.256":        "is not a DNS name or IP address",
		"issue -client ../alice":   "a client's name is",
		"issue -days 999999999 to": "give 1 to 3650",
	} {
		result := tls(line)
		assert.Equal(t, 1, result.ExitCode, line)
		assert.Contains(t, result.Stderr, want)
	}
	assert.Equal(t, before, privateFiles(t, dir))

	require.NoError(t, os.Chmod(filepath.Join(dir, "one.example/key.pem"), 0o644))
	require.Zero(t, tls("issue -replace one.example").ExitCode)
	for name, content := range privateFiles(t, dir) {
		assert.Equal(t, name == "one.example/key.pem" || name == "one.example/cert.pem", content != before[name], name)
	}
}

func TestTLSFromTheCommandLine(t *testing.T) {
	t.Parallel()
	ours, theirs := pkitest.New(t), pkitest.New(t)
	agent := testbinary.NewAgent(t)
	agent.Configure(ours.HCL("verify_https_client = true"))
	agent.Start()
	agent.WaitFor("export USHER_CACERT=")
	bare := strings.TrimPrefix(agent.Address(), "http://")
	assert.Contains(t, agent.Output(), "export USHER_ADDR=https://"+bare)
	as := func(folder pkitest.Folder) []string {
		files := folder.Of("client")
		return []string{"USHER_ADDR=" + bare, "USHER_CACERT=" + files.CAFile, "USHER_CLIENT_CERT=" + files.CertFile, "USHER_CLIENT_KEY=" + files.KeyFile}
	}
	agent.Env = as(ours)
	assert.Contains(t, agent.MustRun("run", "-wait", "--", "echo", "sealed"), "sealed")

	own, other := ours.Of("client"), theirs.Of("client")
	secure := "-address https://" + bare + " -ca-cert " + own.CAFile
	agent.Env = nil
	for flags, want := range map[string]string{
		"":                         "start the address with https://",
		"-address https://" + bare: "set USHER_CACERT or -ca-cert to the ca.pem of this cluster",
		secure:                     "so set USHER_CLIENT_CERT and USHER_CLIENT_KEY",
		secure + " -client-cert " + other.CertFile + " -client-key " + other.KeyFile:  "a current client certificate from its own CA",
		secure + " -client-cert " + own.CertFile + " -client-key " + other.KeyFile:    "are not a certificate and its key",
		secure + " -client-cert " + own.CertFile:                                      "go together",
		secure + " -tls-server-name elsewhere":                                        "use an address that the server's certificate names",
		secure + " -ca-cert " + own.KeyFile:                                           "holds no certificate in PEM",
		fmt.Sprintf("-address https://%s,127.0.0.1:%d", bare, testbinary.FreePort(t)): "set USHER_CACERT",
	} {
		result := agent.Run(strings.Fields("job stop some " + flags)...)
		assert.Equal(t, 1, result.ExitCode, flags)
		assert.Contains(t, result.Stderr, want, flags)
	}

	files, renewed := ours.Of("server"), theirs.Of("server")
	require.NoError(t, os.Rename(renewed.CertFile, files.CertFile))
	agent.Signal(syscall.SIGHUP)
	agent.WaitFor("the old certificates stay in force")
	agent.Env = as(ours)
	agent.MustRun("job", "status")

	require.NoError(t, os.Rename(renewed.KeyFile, files.KeyFile))
	require.NoError(t, os.Rename(renewed.CAFile, files.CAFile))
	agent.Signal(syscall.SIGHUP)
	agent.WaitFor("reloaded the certificates")
	assert.Contains(t, agent.Run("job", "status").Stderr, "no secure connection")
	agent.Env = as(theirs)
	agent.MustRun("job", "status")

	assert.NotContains(t, agent.Output(), "running out")
	require.Zero(t, testbinary.Run(t, "tls", "issue", "-dir", string(theirs), "-days", "7", "-replace", "server").ExitCode)
	agent.Configure(theirs.HCL(""))
	agent.Signal(syscall.SIGHUP)
	agent.WaitFor("this server's certificate is running out")
}

func TestValidateFindsAnOpenServerAndABadCertificate(t *testing.T) {
	t.Parallel()
	certificates, file := pkitest.New(t), filepath.Join(t.TempDir(), "usher.hcl")
	const network = "bind_addr = \"192.0.2.1\"\n"
	for hcl, want := range map[string]string{
		network:                     "^1 .*is beyond loopback",
		network + "insecure = true": "^0 $",
		network + "acl { enabled = true }\n" + certificates.HCL(""):      "^0 $",
		`bind_addr = "one.invalid"`:                                      "^0 Warning: the server will not start if",
		strings.ReplaceAll(certificates.HCL(""), "/server/", "/client/"): "^1 .*is not a server's certificate",
	} {
		require.NoError(t, os.WriteFile(file, []byte(hcl), 0o600))
		result := testbinary.Run(t, "config", "validate", file)
		assert.Regexp(t, want, fmt.Sprint(result.ExitCode, " ", result.Stderr))
	}
}
