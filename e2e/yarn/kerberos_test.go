//go:build e2e

package yarn_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/yarn/hadoop"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator/conformance"
)

const ticketLife = 20 * time.Second

// secured is a Hadoop that requires Kerberos, and offers every level of protection.
type secured struct {
	cluster
	kdc    kdc
	keytab string
}

func TestKerberos(t *testing.T) {
	s := startSecured(t)
	// These mostly wait, so they run side by side whatever -parallel says.
	var cases sync.WaitGroup
	for name, run := range map[string]func(*testing.T){
		"Protection":              s.protection,
		"KeytabAcrossExpiry":      s.keytabAcrossExpiry,
		"TicketCacheAcrossExpiry": s.ticketCacheAcrossExpiry,
		"Artifacts":               s.artifacts,
		"MistakesAreNamed":        s.mistakesAreNamed,
	} {
		cases.Go(func() { t.Run(name, run) })
	}
	cases.Wait()
}

func startSecured(t *testing.T) secured {
	if program := hadoop.Missing(); program != "" {
		lacking(t, program)
	}
	k := startKDC(t)
	classes := t.TempDir()
	compiled, err := exec.Command("javac", "-d", classes, "testdata/SecureIOUtils.java").CombinedOutput()
	require.NoError(t, err, "%s", compiled)
	properties := map[string]string{
		"hadoop.security.authentication": "kerberos",
		"hadoop.rpc.protection":          "authentication,integrity,privacy",
		"yarn.resourcemanager.principal": "rm/localhost@" + realm,
		"yarn.resourcemanager.keytab":    k.add(t, "rm/localhost"),
		"yarn.nodemanager.principal":     "nm/localhost@" + realm,
		"yarn.nodemanager.keytab":        k.add(t, "nm/localhost"),
	}
	for _, user := range []string{"usher", "brief", "cached"} {
		properties["hadoop.proxyuser."+user+".users"] = user
		properties["hadoop.proxyuser."+user+".hosts"] = "127.0.0.1"
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	started, err := hadoop.Start(ctx, hadoop.Options{
		Dir: testbinary.TempDir(t), Nodes: 1, NodeMemoryMB: 8192, Properties: properties,
		NodeProperties: map[string]string{
			"hadoop.http.authentication.type":               "kerberos",
			"hadoop.http.authentication.kerberos.principal": "HTTP/localhost@" + realm,
			"hadoop.http.authentication.kerberos.keytab":    k.add(t, "HTTP/localhost"),
		},
		JavaFlags: []string{"-Djava.security.krb5.conf=" + k.conf, "-Xbootclasspath/a:" + classes, "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED"},
	})
	require.NoError(t, err)
	t.Cleanup(started.Stop)
	return secured{cluster{Cluster: started}, k, k.add(t, "usher")}
}

// as returns the settings for a principal whose keytab or ticket_cache is at path.
func (s secured) as(principal, source, path string) string {
	return s.settings() + fmt.Sprintf("krb5_conf = %q\nprincipal = %q\n%s = %q\n", s.kdc.conf, principal, source, path)
}

// tap relays connections to an address, and keeps what its clients send.
type tap struct {
	address string
	mu      sync.Mutex
	sent    strings.Builder
}

func newTap(t *testing.T, target string) *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &tap{address: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.relay(client, target)
		}
	}()
	return p
}

func (p *tap) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, io.TeeReader(client, p))
	}()
	_, _ = io.Copy(client, server)
}

func (p *tap) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sent.Write(data)
}

func (p *tap) count(text string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Count(p.sent.String(), text)
}

func (s secured) protection(t *testing.T) {
	for level, qop := range map[string]string{"authentication": "auth", "integrity": "auth-int", "privacy": "auth-conf"} {
		t.Run(level, func(t *testing.T) {
			client, scheduler := newTap(t, s.ClientAddress), newTap(t, s.SchedulerAddress)
			rig := conformance.NewRig(t, s.engine(s.as("usher", "keytab", s.keytab)+
				fmt.Sprintf("rpc_protection = %q\nresource_managers = [%q]\nschedulers = [%q]\nresource_manager_principal = \"rm/_HOST\"",
					level, strings.Replace(client.address, "127.0.0.1", "localhost", 1), scheduler.address)))
			require.Empty(t, rig.Lead())
			require.Empty(t, rig.Lead(), "the next leader is shown the token's key")
			// The launch is too long for one wrapped message.
			long := strings.Repeat("0123456789", 10_000)
			require.Equal(t, "usher "+long, output(t, rig, rig.Place(shell(`printf '%s %s' "$USER" "$1"`, long))))

			require.Positive(t, scheduler.count("qop="+qop))
			require.Equal(t, level == "authentication", scheduler.count("qop=auth-") == 0)
			// One Kerberos token settles the terms. Any more carry calls.
			require.Equal(t, level == "integrity", client.count("\x05\x04\x00\xff\x00\x0c") > client.count("hrpc"))
			require.Equal(t, level == "privacy", client.count("submitApplication") == 0)
			require.Equal(t, level == "privacy", scheduler.count("registerApplicationMaster") == 0)
		})
	}
}

func (s secured) artifacts(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "fetched") }))
	defer server.Close()
	task := func(source string) *nomad.Task {
		task := shell("cat local/file")
		task.Artifacts = []*nomad.TaskArtifact{{GetterSource: &source}}
		return task
	}
	rig := conformance.NewRig(t, s.engine(s.as("usher", "keytab", s.keytab)))
	require.Empty(t, rig.Lead())
	require.Equal(t, "fetched", output(t, rig, rig.Place(task(server.URL+"/file"))))

	refused := rig.Place(task("hdfs://" + server.Listener.Addr().String() + "/file?timestamp=1"))
	rig.Start(refused)
	require.Contains(t, rig.Await(refused.Id, failed).Message, "hdfs:// needs a delegation token")
}

// One server runs a job, and then another once every ticket that it had has expired.
func (s secured) keytabAcrossExpiry(t *testing.T) {
	keytab := s.kdc.add(t, "brief", "-maxlife", ticketLife.String())
	agent := testbinary.StartAgent(t, queue("default", "yarn", s.as("brief", "keytab", keytab)))
	g := gate{t, t.TempDir()}
	finish := func(job string) {
		g.open(job)
		agent.MustRun("job", "wait", job)
		require.Regexp(t, "^"+job+" ran in container_", agent.MustRun("job", "logs", job))
	}
	g.submit(agent, "before", 0)
	g.submit(agent, "across", 0)
	finish("before")
	g.await("starts", "across", 1)

	s.kdc.rekey(t, "brief")
	logins := s.kdc.issued(t, "AS_REQ", "brief", "krbtgt")
	time.Sleep(ticketLife + time.Second)
	finish("across")
	g.submit(agent, "after", 0)
	finish("after")
	require.Greater(t, s.kdc.issued(t, "AS_REQ", "brief", "krbtgt"), logins)
	require.Equal(t, 1, g.count("starts", "across"))
}

func (s secured) ticketCacheAcrossExpiry(t *testing.T) {
	keytab := s.kdc.add(t, "cached", "-maxlife", ticketLife.String(), "-maxrenewlife", "1h")
	cache := filepath.Join(s.kdc.dir, "cache")
	kinit := func() { s.kdc.run(t, "kinit", "-k", "-t", keytab, "-c", "FILE:"+cache, "-r", "1h", "cached") }
	kinit()
	rig := conformance.NewRig(t, s.engine(s.as("cached", "ticket_cache", cache)))
	require.Empty(t, rig.Lead())

	// The file's ticket expires, and this leader has renewed its own.
	time.Sleep(ticketLife + time.Second)
	require.Equal(t, "renewed\n", output(t, rig, rig.Place(shell("echo renewed"))))
	require.Positive(t, s.kdc.issued(t, "TGS_REQ", "cached", "krbtgt"))

	// Another has only the file, and waits for kinit.
	late := conformance.NewRig(t, s.engine(s.as("cached", "ticket_cache", cache)))
	require.Contains(t, late.Lead(), "the ticket of cached@USHER.TEST from the cache "+cache+" expired")
	kinit()
	testbinary.Wait(t, "the new ticket to be taken up", func() bool { return late.Outage() == "" })
	allocation := late.Place(shell("exit 0"))
	late.Start(allocation)
	web := late.Await(allocation.Id, succeeded).Details["node_web"]

	// The node serves nobody who lacks a ticket, so reading a log shows that usher had one.
	response, err := http.Get("http://" + web + "/ws/v1/node/containers")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusUnauthorized, response.StatusCode)
}

func (s secured) mistakesAreNamed(t *testing.T) {
	stale, gone, plain := s.kdc.add(t, "stale"), s.kdc.add(t, "gone"), s.kdc.add(t, "plain")
	s.kdc.admin(t, "cpw", "-randkey", "stale")
	s.kdc.admin(t, "delprinc", "-force", "gone")
	others := filepath.Join(s.kdc.dir, "others")
	s.kdc.run(t, "kinit", "-k", "-t", plain, "-c", "FILE:"+others, "plain")
	content, err := os.ReadFile(others)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(others+".cut", content[:len(content)-40], 0o600))

	for _, mistake := range [][2]string{
		{s.as("stale", "keytab", stale), "stale@USHER.TEST with the keytab " + stale + ": the KDC has another key"},
		{s.as("gone", "keytab", gone), "gone@USHER.TEST with the keytab " + gone + ": the KDC does not know that principal"},
		{s.as("plain", "keytab", plain), "hadoop.proxyuser.plain.users must list plain"},
		{s.as("usher", "ticket_cache", others), `belongs to "plain@USHER.TEST", not to usher@USHER.TEST`},
		{s.as("plain", "ticket_cache", others+".cut"), others + ".cut is not a valid ticket cache"},
		{s.as("usher", "keytab", s.keytab) + `resource_manager_principal = "yarn/*"`, `its principal is "rm/localhost", and resource_manager_principal expects "yarn/*"`},
		{fmt.Sprintf("resource_managers = [%q]\nschedulers = [%q]", s.ClientAddress, s.SchedulerAddress), "the cluster uses Kerberos, so set principal and keytab"},
	} {
		rig := conformance.NewRig(t, s.engine(mistake[0]))
		require.Contains(t, rig.Lead(), mistake[1])
		rig.Crash()
	}
}
