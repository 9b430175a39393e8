//go:build e2e

package nomad

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
	"github.com/usher/usher/plugins/base"
	plugin "github.com/usher/usher/plugins/nomad"
)

// tokenFor makes a token with the policy that the manual gives under a name.
func tokenFor(t *testing.T, client *nomad.Client, name string) string {
	page := map[string]string{"usher": "allocators/nomad.md", "batch-user": "guides/move-from-nomad.md"}[name]
	return tokenWith(t, client, name, manual.Read(t, page).File(t, name+".policy.hcl"))
}

func tokenWith(t *testing.T, client *nomad.Client, name, rules string) string {
	_, err := client.ACLPolicies().Upsert(&nomad.ACLPolicy{Name: name, Rules: rules}, nil)
	require.NoError(t, err)
	token, _, err := client.ACLTokens().Create(&nomad.ACLToken{Type: "client", Policies: []string{name}}, nil)
	require.NoError(t, err)
	return token.SecretID
}

// startSecured starts an agent that wants a token and a client's certificate,
// and gives it a client that may do anything.
func startSecured(t *testing.T) (*nomadagent.Agent, *nomad.TLSConfig) {
	dir := testbinary.TempDir(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	agent := nomadagent.New(t, fmt.Sprintf(`
acl { enabled = true }
tls {
  http                = true
  verify_https_client = true
  ca_file             = %q
  cert_file           = %q
  key_file            = %q
}`, in("nomad-agent-ca.pem"), in("global-server-nomad.pem"), in("global-server-nomad-key.pem")))
	for _, args := range []string{"tls ca create", "tls cert create -server", "tls cert create -cli"} {
		command := agent.Command(strings.Fields(args)...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	tls := &nomad.TLSConfig{CACert: in("nomad-agent-ca.pem"), ClientCert: in("global-cli-nomad.pem"), ClientKey: in("global-cli-nomad-key.pem")}
	agent.Address = strings.Replace(agent.Address, "http:", "https:", 1)
	var err error
	agent.Client, err = nomad.NewClient(&nomad.Config{Address: agent.Address, TLSConfig: tls})
	require.NoError(t, err)

	agent.Boot()
	testbinary.Wait(t, "Nomad's first token", func() bool {
		root, _, err := agent.Client.ACLTokens().Bootstrap(nil)
		if err == nil {
			agent.Client.SetSecretID(root.SecretID)
		}
		return err == nil
	})
	agent.WaitReady()
	return agent, tls
}

func TestTokenAndTLS(t *testing.T) {
	agent, tls := startSecured(t)
	token := tokenFor(t, agent.Client, "usher")
	works := func(t *testing.T, engine conformance.Engine) {
		r := &rig{Rig: conformance.NewRig(t, engine), notes: newNotes(t), t: t}
		require.Empty(t, r.Lead())
		allocation, docker := r.run(r.task("echo secured")), r.task("true")
		require.Equal(t, "secured\n", r.stdout(allocation))
		r.Await(allocation.Id, succeeded)
		docker.Driver = "docker"
		r.Await(r.run(docker).Id, withdrawn)
		endless := r.run(r.task("exec sleep 600"))
		r.Await(endless.Id, running)
		r.Stop(endless.Id)
		r.Await(endless.Id, allocator.State_STATE_STOPPED)
	}
	certificates := fmt.Sprintf("ca_cert = %q\nclient_cert = %q\nclient_key = %q\n", tls.CACert, tls.ClientCert, tls.ClientKey)

	t.Run("FromTheConfig", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(file, []byte("\ufeff"+token+"\r\n"), 0o600))
		works(t, engine(agent, certificates+fmt.Sprintf("token_file = %q", file)))
	})
	t.Run("FromTheEnvironment", func(t *testing.T) {
		for name, value := range map[string]string{
			"NOMAD_ADDR": agent.Address, "NOMAD_TOKEN": token,
			"NOMAD_CACERT": tls.CACert, "NOMAD_CLIENT_CERT": tls.ClientCert, "NOMAD_CLIENT_KEY": tls.ClientKey,
		} {
			t.Setenv(name, value)
		}
		works(t, conformance.Engine{New: plugin.New})
	})
	t.Run("Gangs", func(t *testing.T) {
		alone := func() (*rig, string) {
			r := newRig(t, agent, certificates)
			member := r.Place(r.task("true"))
			member.Gang = &allocator.Gang{Size: 1, FirstAllocationId: member.Id, FirstNodeId: member.NodeId}
			r.Start(member)
			return r, member.Id
		}
		t.Setenv("NOMAD_TOKEN", token)
		r, member := alone()
		r.Await(member, succeeded)
		gates := func() int {
			variables, _, err := agent.Client.Variables().List(nil)
			require.NoError(t, err)
			return len(variables)
		}
		require.Equal(t, 1, gates())
		r.Handover.ClaimRetention = durationpb.New(time.Second)
		r.Lead()
		testbinary.Wait(t, "the gang's variable to be deleted", func() bool { return gates() == 0 })

		t.Setenv("NOMAD_TOKEN", tokenWith(t, agent.Client, "no-variables", `namespace "*" { capabilities = ["list-jobs", "read-job", "submit-job"] }
			node { policy = "read" }`))
		r, member = alone()
		require.Contains(t, r.Await(member, withdrawn).Message, "write Nomad's variables")
	})
	t.Run("TokenThatMayNotSubmit", func(t *testing.T) {
		const rules = "namespace \"*\" { policy = \"read\" }\nnode { policy = \"read\" }"
		t.Setenv("NOMAD_TOKEN", tokenWith(t, agent.Client, "reader", rules))
		r := newRig(t, agent, certificates)
		allocation := r.Place(r.task("true"))
		startBy := time.Now().Add(2*time.Second - time.Minute)
		allocation.StartBy = timestamppb.New(startBy)
		r.Start(allocation)
		require.Contains(t, r.Await(allocation.Id, withdrawn).Message, "Permission denied")
		require.GreaterOrEqual(t, time.Since(startBy), time.Minute, "another leader could still have been registering it")
	})
	t.Run("WrongToken", func(t *testing.T) {
		const wrong = "11111111-2222-3333-4444-555555555555"
		t.Setenv("NOMAD_TOKEN", wrong)
		refused := plugin.New()
		_, err := refused.Configure(t.Context(), base.Config{Body: []byte(engine(agent, certificates).Config)})
		require.NoError(t, err)
		err = refused.Run(t.Context(), allocator.Session{Report: func(context.Context, *allocator.Report) error { return nil }})
		require.ErrorContains(t, err, "token was refused")
		require.NotContains(t, err.Error(), wrong)
	})
	t.Run("UnknownAuthority", func(t *testing.T) {
		require.Contains(t, conformance.NewRig(t, engine(agent, "")).Lead(), "certificate")
	})
	t.Run("BatchUsersCannotGoRoundTheQueue", func(t *testing.T) {
		user := &nomad.WriteOptions{AuthToken: tokenFor(t, agent.Client, "batch-user")}
		_, _, err := agent.Client.Jobs().Register(newNotes(t).job("direct", "", 20, "true"), user)
		require.ErrorContains(t, err, "Permission denied")
		_, _, err = agent.Client.Jobs().List(&nomad.QueryOptions{AuthToken: user.AuthToken})
		require.NoError(t, err)
	})
}
