//go:build e2e

package yarn_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

const realm = "USHER.TEST"

// One file serves the KDC and its clients. They talk over TCP, so any UDP port will do.
const krb5Conf = `[libdefaults]
  default_realm = USHER.TEST
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
  udp_preference_limit = 1
[realms]
  USHER.TEST = {
    kdc = %[1]s
    kdc_listen = 127.0.0.1:0
    kdc_tcp_listen = %[1]s
    database_name = %[2]s/principals
    key_stash_file = %[2]s/stash
    max_renewable_life = 1d
    default_principal_flags = +preauth
  }
[logging]
  default = FILE:%[2]s/kdc.log
`

// kdc is MIT's key distribution center, with all of its files in one folder.
type kdc struct{ dir, conf string }

func startKDC(t *testing.T) kdc {
	dir := testbinary.TempDir(t)
	k := kdc{dir, filepath.Join(dir, "krb5.conf")}
	address := fmt.Sprintf("127.0.0.1:%d", testbinary.FreePort(t))
	require.NoError(t, os.WriteFile(k.conf, fmt.Appendf(nil, krb5Conf, address, dir), 0o600))
	k.run(t, "kdb5_util", "create", "-s", "-P", "for this test only")

	server := k.command(t, "krb5kdc", "-n")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	testbinary.Wait(t, "the KDC to listen", func() bool {
		socket, err := net.Dial("tcp", address)
		return err == nil && socket.Close() == nil
	})
	return k
}

func (k kdc) command(t *testing.T, program string, args ...string) *exec.Cmd {
	path, err := exec.LookPath(program)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + program)
	}
	if err != nil {
		lacking(t, program+", from krb5-kdc, krb5-admin-server or krb5-user")
	}
	command := exec.Command(path, args...)
	command.Dir = k.dir
	command.Env = []string{"KRB5_CONFIG=" + k.conf, "KRB5_KDC_PROFILE=" + k.conf, "KRB5CCNAME=MEMORY:", "KRB5RCACHETYPE=none"}
	return command
}

func (k kdc) run(t *testing.T, program string, args ...string) {
	output, err := k.command(t, program, args...).CombinedOutput()
	require.NoError(t, err, "%s: %s", program, output)
}

func (k kdc) admin(t *testing.T, args ...string) {
	k.run(t, "kadmin.local", append([]string{"-p", "admin"}, args...)...)
}

// add makes a principal, and returns its keytab.
func (k kdc) add(t *testing.T, name string, options ...string) string {
	k.admin(t, append(append([]string{"addprinc", "-randkey"}, options...), name)...)
	return k.rekey(t, name)
}

// rekey gives a principal new keys, and adds them to its keytab.
func (k kdc) rekey(t *testing.T, name string) string {
	keytab := filepath.Join(k.dir, strings.ReplaceAll(name, "/", "-")+".keytab")
	k.admin(t, "ktadd", "-k", keytab, name)
	return keytab
}

// issued counts the tickets of a kind, AS_REQ or TGS_REQ, that a client got for a service.
func (k kdc) issued(t *testing.T, kind, client, service string) (n int) {
	log, err := os.ReadFile(filepath.Join(k.dir, "kdc.log"))
	require.NoError(t, err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, kind) && strings.Contains(line, "ISSUE") && strings.Contains(line, " "+client+"@"+realm+" for "+service) {
			n++
		}
	}
	return n
}

func lacking(t *testing.T, program string) {
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s", program)
	}
	t.Skipf("this test needs %s", program)
}
