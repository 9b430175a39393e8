package httpapi

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// tokenAdmin makes and revokes tokens.
type tokenAdmin struct {
	server *leader.Server
	config *config.Config
}

const (
	bootstrapPath = "/v1/acl/bootstrap"
	maxScope      = 100
	maxTokenTTL   = 100 * 365 * 24 * time.Hour
	// resetFile, in the leader's data_dir, allows one more bootstrap. It shows that the caller has the machine.
	resetFile = "acl-bootstrap-reset"
)

var (
	// roles is in the order of state's.
	roles       = []api.Role{api.RoleRead, api.RoleSubmit, api.RoleAdmin}
	validSecret = regexp.MustCompile(`^[A-Za-z0-9_-]{32,256}$`)
	// userName takes no bare number, which would be a UID under another name.
	// It takes milliseconds to compile, which every command and plugin would spend as it starts.
	userName  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9]{0,32}[\pL_][\pL0-9._@\\$-]{0,63}$`) })
	scopeName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

	errTokensOff = invalid("tokens are not in use: put acl { enabled = true } in every server's config, and restart them")
)

func tokenOf(row *state.Token) *api.Token {
	return &api.Token{
		AccessorID: row.Id, CreateTime: convert.WallTime(row.CreateTime), ExpirationTime: convert.WallTime(row.ExpireTime), CreateIndex: row.CreateIndex,
		Grant: api.Grant{
			Name: row.Name, User: row.User, Role: roles[row.Role], Namespaces: row.Namespaces, Queues: row.Queues, Tenant: row.Tenant, MaxPriority: int(row.MaxPriority),
		},
	}
}

func (t *tokenAdmin) bootstrap(r *request) (any, error) {
	if !t.config.ACL.Enabled {
		return nil, errTokensOff
	}
	var body api.BootstrapRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	view := r.store.View()
	last := view.Header().BootstrapIndex
	if row := view.Token(hashSecret(body.BootstrapSecret)); row != nil && row.CreateIndex == last {
		return describeNew(r, row, body.BootstrapSecret), nil // The first answer was lost.
	}
	if last != 0 {
		reset, _ := os.ReadFile(filepath.Join(t.config.DataDir, resetFile)) // Without the file, the answer is no.
		if strings.TrimSpace(string(reset)) != strconv.FormatUint(last, 10) {
			return nil, refuse(http.StatusConflict, "the cluster has been bootstrapped already. If every admin token is lost, "+
				"write %d to the file %s in the data_dir of the leader, %s, and try again", last, resetFile, r.node.Self().Name)
		}
	}
	return t.mint(r, &state.CreateToken{Token: &state.Token{Name: "bootstrap", Role: state.Token_ADMIN}, Bootstrap: &last}, body.BootstrapSecret)
}

func (t *tokenAdmin) createToken(r *request) (any, error) {
	if r.token == nil {
		return nil, errTokensOff
	}
	var body api.TokenRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if err := checkGrant(body.Grant); err != nil {
		return nil, err
	}
	row := &state.Token{
		Name: body.Name, User: body.User, Role: state.Token_Role(slices.Index(roles, body.Role)),
		Namespaces: body.Namespaces, Queues: body.Queues, Tenant: body.Tenant, MaxPriority: int32(body.MaxPriority),
	}
	if ttl := body.ExpirationTTL; ttl < 0 || ttl > maxTokenTTL {
		return nil, invalid("a token's life must be above 0 and within the limit of 100 years: leave it out for one that does not expire")
	} else if ttl > 0 {
		row.ExpireTime = time.Now().Add(ttl).UnixNano()
	}
	return t.mint(r, &state.CreateToken{Token: row}, body.SecretID)
}

func checkGrant(grant api.Grant) error {
	switch {
	case !slices.Contains(roles, grant.Role):
		return invalid("a token's role must be read, submit or admin, not %.40q", grant.Role)
	case grant.Role == api.RoleAdmin && grant.Tenant != "":
		return invalid("an admin token is for all tenants: leave out the tenant, or use the submit role")
	case grant.Role != api.RoleSubmit && grant.MaxPriority != 0:
		return invalid("only a submit token takes a highest priority: leave it out, or use the submit role")
	case grant.MaxPriority < 0 || grant.MaxPriority > jobspec.MaxPriority:
		return invalid("a token's highest priority must be from 1 to %d, not %d", jobspec.MaxPriority, grant.MaxPriority)
	case grant.User != "" && !userName().MatchString(grant.User):
		return invalid("a token's user must be an account's name, of up to 64 letters, digits and . _ - @ \\ $, not %.80q", grant.User)
	case len(grant.Namespaces) > maxScope || len(grant.Queues) > maxScope:
		return invalid("a token is over the limit of %d namespaces or queues: name fewer, or none for all", maxScope)
	}
	for _, name := range slices.Concat(grant.Namespaces, grant.Queues) {
		if !scopeName.MatchString(name) {
			return invalid("%.140q cannot name a namespace or a queue: give each by itself, or none for all", name)
		}
	}
	for _, field := range [][2]string{{"name", grant.Name}, {"tenant", grant.Tenant}} {
		if err := state.CheckName(field[1]); field[1] != "" && err != nil {
			return invalid("the token's %s: %v", field[0], err)
		}
	}
	return nil
}

func (t *tokenAdmin) mint(r *request, create *state.CreateToken, secret string) (any, error) {
	if secret = cmp.Or(secret, api.NewSecret()); !validSecret.MatchString(secret) {
		return nil, invalid("a secret must be 32 to 256 random letters, digits, - and _: leave it out to have one made")
	}
	create.Token.Id, create.Token.Hash = uuid.NewString(), hashSecret(secret)
	result, err := r.commit(t.server, &state.Command{Action: &state.Command_CreateToken{CreateToken: create}})
	if err != nil {
		return nil, err
	}
	row := r.store.View().Token(create.Token.Hash)
	if row.GetCreateIndex() != result.Index {
		return nil, refuse(http.StatusConflict, "an earlier try of this request made the token, and its secret is not kept: revoke it, and make another")
	}
	return describeNew(r, row, secret), nil
}

func describeNew(r *request, row *state.Token, secret string) *api.Token {
	token := tokenOf(row)
	r.entry.Tenant, r.entry.Detail = row.Tenant, fmt.Sprintf("%s token %s, named %q", token.Role, row.Id, row.Name)
	r.entry.Owner = row.User
	r.w.Header().Set("Cache-Control", "no-store")
	token.SecretID = secret
	return token
}

func listTokens(r *request) (any, error) {
	if r.token == nil {
		return nil, errTokensOff
	}
	view, err := r.read(watchTable((*state.Header).GetTokensIndex))
	if err != nil {
		return nil, err
	}
	rows := slices.SortedFunc(view.Tokens(), func(a, b *state.Token) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) })
	return listOf(slices.Values(rows), tokenOf), nil
}

func ownToken(r *request) (any, error) {
	if r.token == nil {
		return nil, errTokensOff
	}
	r.describeRead(r.token.CreateIndex)
	return tokenOf(r.token), nil
}

func (t *tokenAdmin) revokeToken(r *request) (any, error) {
	if r.token == nil {
		return nil, errTokensOff
	}
	// A secret that was pasted in place of an ID must not reach the raft log or the audit log.
	if uuid.Validate(r.name) != nil || r.store.View().Token(hashSecret(r.name)) != nil {
		return nil, invalid(`that is not a token's ID: "usher acl token list" shows the IDs`)
	}
	r.entry.Detail = "token " + r.name
	_, err := r.commit(t.server, &state.Command{Action: &state.Command_RevokeToken{RevokeToken: &state.RevokeToken{Id: r.name}}})
	return nil, err
}
