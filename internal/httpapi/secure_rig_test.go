package httpapi_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/state"
)

const tokensOn = "acl { enabled = true }\n"

// secured is a server that needs tokens. The clients of its rig have the bootstrap token.
type secured struct {
	*rig
	root *api.Token
}

func startSecured(t *testing.T, hcl string) *secured {
	t.Parallel()
	// A follower then never votes, and may come and go.
	s := &secured{rig: startWith(t, tokensOn+`server { server_stabilization_time = "1h" }`+"\n"+hcl)}
	s.root = must(s.usher.Bootstrap(t.Context()))
	s.rig = s.as(s.root)
	return s
}

// addFollower returns the URL of a second server, once that has caught up.
func (r *rig) addFollower(hcl string) string {
	follower := agenttest.Start(r.t, fmt.Sprintf("name = \"follower\"\nserver { retry_join = [%q] }\n%s", r.RaftAddress(), hcl))
	index := r.Store.View().Header().Index
	follower.Await("the follower to catch up", func(view *state.View) bool { return view.Header().Index >= index })
	return follower.URL
}

// as returns the rig with clients that send a token.
func (r *rig) as(token *api.Token) *rig {
	client := must(api.NewClient(api.Config{Address: r.URL, Token: token.SecretID}))
	r.t.Cleanup(client.Close)
	return &rig{Agent: r.Agent, t: r.t, usher: client, nomad: client.Nomad(), jobs: client.Nomad().Jobs()}
}

// grant makes all tokens those of one user, so that only their roles and scopes set them apart.
func (s *secured) grant(grant api.Grant) *api.Token {
	grant.User = account.Self().Name
	return must(s.usher.CreateToken(s.t.Context(), api.TokenRequest{Grant: grant}))
}

func (s *secured) tenant(name string) *api.Token {
	return s.grant(api.Grant{Name: name + "'s", Role: api.RoleSubmit, Tenant: name})
}

func (s *secured) auditLog() (entries []audit.Entry) {
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(s.Dir, "data", "audit.log"))))) {
		var entry audit.Entry
		require.NoError(s.t, json.Unmarshal([]byte(line), &entry), line)
		entries = append(entries, entry)
	}
	return entries
}

func hashOf(token *api.Token) []byte {
	hash := sha256.Sum256([]byte(token.SecretID))
	return hash[:]
}

func jobBody(j *nomad.Job) string { return string(must(json.Marshal(map[string]any{"Job": j}))) }

// open makes a request with a bearer token, and leaves the answer to be read.
func open(t testing.TB, secret, method, url, body string) *http.Response {
	request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	if request.Close = true; secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	return must(http.DefaultClient.Do(request))
}

func ask(t testing.TB, secret, method, url, body string) answer {
	response := open(t, secret, method, url, body)
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK && strings.Contains(url, "/event/stream") {
		return answer{status: response.StatusCode}
	}
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}
