//go:build e2e

package nomadcli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestTheGuideKeepsBatchUsersInTheQueue(t *testing.T) {
	const guide = "guides/move-from-nomad.md"
	agent := nomadagent.New(t, "acl { enabled = true }")
	agent.Boot()
	testbinary.Wait(t, "Nomad's first token", func() bool {
		root, _, err := agent.Client.ACLTokens().Bootstrap(nil)
		if err == nil {
			agent.Client.SetSecretID(root.SecretID)
		}
		return err == nil
	})
	agent.WaitReady()
	tokenFor := func(page, policy string) string {
		_, err := agent.Client.ACLPolicies().Upsert(&nomad.ACLPolicy{Name: policy, Rules: manual.Read(t, page).File(t, policy+".policy.hcl")}, nil)
		require.NoError(t, err)
		token, _, err := agent.Client.ACLTokens().Create(&nomad.ACLToken{Type: "client", Policies: []string{policy}}, nil)
		require.NoError(t, err)
		return token.SecretID
	}
	user, deployer := tokenFor(guide, "batch-user"), tokenFor(guide, "service-deployer")
	tokenFile := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte(tokenFor("allocators/nomad.md", "usher")), 0o600))
	_, err := agent.Client.Namespaces().Register(&nomad.Namespace{Name: "services"}, nil)
	require.NoError(t, err)

	config := strings.NewReplacer("https://nomad.example.com:4646", agent.Address, "/etc/usher/nomad-token", tokenFile).Replace(manual.Read(t, guide).File(t, "usher.hcl"))
	require.Contains(t, config, agent.Address)
	usher := testbinary.StartAgent(t, config)

	mustCLI(t, usher.Address(), user, "job run -detach script.nomad.hcl")
	usher.MustRun("job", "wait", "script")
	assert.Equal(t, "one\ntwo\n", mustCLI(t, usher.Address(), user, "alloc logs -job script"))
	assert.Contains(t, mustCLI(t, agent.Address, user, "job status"), "usher-", "it ran on Nomad, where its owner can see it")

	mustCLI(t, agent.Address, deployer, "job run -detach -namespace services service.nomad.hcl")
	mustCLI(t, agent.Address, deployer, "job run -namespace services sweep.nomad.hcl")
	mustCLI(t, agent.Address, deployer, "job run -namespace services yearly.nomad.hcl")
	for _, attempt := range [][2]string{
		{user, "job run script.nomad.hcl"},
		{user, "job run -namespace services script.nomad.hcl"},
		{user, "job dispatch -namespace services -meta rate=1 sweep payload.txt"},
		{user, "job periodic force -namespace services yearly"},
		{user, "job scale -namespace services service 1"},
		{deployer, "job run script.nomad.hcl"},
	} {
		output, err := cli(t, agent.Address, attempt[0], attempt[1])
		assert.Error(t, err, attempt[1])
		assert.Contains(t, output, "Permission denied", attempt[1])
	}

	output, err := cli(t, usher.Address(), user, "job run service.nomad.hcl")
	assert.Error(t, err)
	assert.Contains(t, output, "batch")
}
