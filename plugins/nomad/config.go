package nomad

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/base"
)

// config is the body of an allocator "nomad" block. What it leaves out comes
// from the variables that Nomad's CLI reads, such as NOMAD_ADDR.
type config struct {
	Address string `hcl:"address,optional"`
	Region  string `hcl:"region,optional"`
	// Token is here only to be refused with a reason.
	Token     string `hcl:"token,optional"`
	TokenFile string `hcl:"token_file,optional"`

	CACert        string `hcl:"ca_cert,optional"`
	CAPath        string `hcl:"ca_path,optional"`
	ClientCert    string `hcl:"client_cert,optional"`
	ClientKey     string `hcl:"client_key,optional"`
	TLSServerName string `hcl:"tls_server_name,optional"`
	TLSSkipVerify *bool  `hcl:"tls_skip_verify,optional"`

	// Namespace is empty if each job goes to the namespace that it has in usher.
	Namespace    string        `hcl:"namespace,optional"`
	NodePool     string        `hcl:"node_pool,optional"`
	KeepFinished time.Duration `hcl:"keep_finished,optional"`

	// Drivers and Allow bound what submitters get of the rights of usher's token.
	Drivers  []string `hcl:"drivers,optional"`
	Allow    []string `hcl:"allow,optional"`
	withheld []string
}

func readConfig(block base.Config) (config, error) {
	c := config{Drivers: []string{"*"}}
	faults := []error{block.Decode(&c)}
	c.NodePool = cmp.Or(c.NodePool, api.NodePoolDefault)
	const shown = "A queue's config is shown to users and stored on every server."
	if c.Address != "" {
		switch address, err := url.Parse(c.Address); {
		case err != nil || address.Scheme != "unix" && (address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
			faults = append(faults, block.Errorf("address", `It must be a URL, such as "https://nomad.example.com:4646".`))
		case address.User != nil:
			faults = append(faults, block.Errorf("address", "%s Put the password in NOMAD_HTTP_AUTH.", shown))
		}
	}
	if c.Token != "" {
		faults = append(faults, block.Errorf("token", "%s Use token_file, or NOMAD_TOKEN in the server's environment.", shown))
	}
	if c.Namespace == api.AllNamespacesNamespace {
		faults = append(faults, block.Errorf("namespace", "Name one namespace, or leave it out to keep each job's own."))
	}
	if len(c.Drivers) == 0 {
		faults = append(faults, block.Errorf("drivers", "Name at least one, or leave it out to take any."))
	}
	var err error
	if c.withheld, err = workload.Withhold([]string{"privileged", "host_path", "host_network", "token"}, c.Allow); err != nil {
		faults = append(faults, block.Errorf("allow", "%v.", err))
	}
	return c, errors.Join(faults...)
}

// permits checks a group again as it starts, since the config may have changed after it was submitted.
func (c config) permits(group *api.TaskGroup) error {
	for _, task := range group.Tasks {
		if !slices.Contains(c.Drivers, "*") && !slices.Contains(c.Drivers, task.Driver) {
			return fmt.Errorf("driver %q is not in drivers in the queue's allocator block", task.Driver)
		}
	}
	return workload.CheckPrivileges(group, c.withheld)
}

// connect reads the files that the config names, but does not call Nomad.
func (c config) connect() (*engine, error) {
	settings := api.DefaultConfig()
	settings.Address = cmp.Or(c.Address, settings.Address)
	settings.Region = cmp.Or(c.Region, settings.Region)
	settings.Namespace = ""
	tls := settings.TLSConfig
	if c.CACert != "" || c.CAPath != "" {
		tls.CACert, tls.CAPath = c.CACert, c.CAPath
	}
	tls.ClientCert, tls.ClientKey = cmp.Or(c.ClientCert, tls.ClientCert), cmp.Or(c.ClientKey, tls.ClientKey)
	tls.TLSServerName = cmp.Or(c.TLSServerName, tls.TLSServerName)
	tls.Insecure = *cmp.Or(c.TLSSkipVerify, &tls.Insecure)
	if c.TokenFile != "" {
		token, err := os.ReadFile(c.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read token_file: %w", err)
		}
		if settings.SecretID = plainToken(token); settings.SecretID == "" {
			return nil, fmt.Errorf("token_file %s must hold Nomad's secret ID and nothing else, saved as UTF-8", c.TokenFile)
		}
	}
	address, err := url.Parse(settings.Address)
	if err != nil {
		return nil, errors.New("NOMAD_ADDR is not a URL; set address in the allocator block")
	}
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, fmt.Errorf("cannot set up the client for Nomad: %w", err)
	}
	return &engine{client: client, address: address.Redacted(), calls: make(chan struct{}, maxCalls)}, nil
}

// plainToken returns "" unless the file holds one word of text.
func plainToken(content []byte) string {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return ""
	}
	if words := strings.Fields(text); len(words) == 1 {
		return words[0]
	}
	return ""
}
