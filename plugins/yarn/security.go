package yarn

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/kerberos"
	"github.com/usher/usher/plugins/internal/yarn/rpc"
)

// security reads the settings for Kerberos and the protection of calls.
func (b block) security(config base.Config, site site) (s rpc.Security, err error) {
	if s.Protection, err = rpc.ParseProtection(cmp.Or(b.Protection, site.protection)); err != nil {
		return s, config.Errorf("rpc_protection", "%v.", err)
	}
	if b.Principal == "" {
		if site.kerberos {
			return s, config.Errorf("principal", "%s turns Kerberos on, so set principal, and keytab or ticket_cache.", b.ConfDir)
		} else if b.Keytab+b.TicketCache+b.Krb5Conf+b.ManagerPrincipal != "" {
			return s, config.Errorf("principal", "Name the principal to log in as.")
		}
		return s, nil
	}
	if s.Login, err = b.login(config); err != nil {
		return s, err
	}

	const setting = "resource_manager_principal"
	text := cmp.Or(b.ManagerPrincipal, site.managerPrincipal)
	if text == "" {
		return s, config.Errorf(setting, "Set it to the cluster's yarn.resourcemanager.principal, such as \"rm/_HOST@%s\".", s.Login.Principal.Realm)
	}
	manager, err := s.Login.Conf.Principal(text)
	if err != nil {
		return s, config.Errorf(setting, "%v.", err)
	} else if manager.Realm != s.Login.Principal.Realm {
		return s, config.Errorf(setting, "%s and %s are in different realms, which usher does not support. Use a principal in the cluster's realm.", manager, s.Login.Principal)
	}
	s.ManagerPrincipal = manager.Name
	return s, nil
}

func (b block) login(config base.Config) (*kerberos.Login, error) {
	conf, err := kerberos.ReadConf(cmp.Or(b.Krb5Conf, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, config.Errorf("krb5_conf", "%v.", err)
	}
	principal, err := conf.Principal(b.Principal)
	if err != nil {
		return nil, config.Errorf("principal", "%v.", err)
	}
	if err := conf.CheckRealm(principal.Realm); err != nil {
		return nil, config.Errorf("principal", "%v.", err)
	}

	login := &kerberos.Login{Conf: conf, Principal: principal, Keytab: b.Keytab, TicketCache: strings.TrimPrefix(b.TicketCache, "FILE:")}
	if host, err := os.Hostname(); err == nil {
		login.Principal.Name = strings.ReplaceAll(principal.Name, "_HOST", strings.ToLower(host))
	}
	kind, _, typed := strings.Cut(login.TicketCache, ":")
	switch {
	case (login.Keytab == "") == (login.TicketCache == ""):
		return nil, config.Errorf("keytab", "Set either keytab or ticket_cache.")
	case typed && !strings.Contains(kind, "/"):
		return nil, config.Errorf("ticket_cache", "usher cannot read a %s cache. Make a file with `kinit -c FILE:PATH`.", kind)
	case login.Keytab != "":
		if err := kerberos.CheckKeytab(login.Keytab, login.Principal); err != nil {
			return nil, config.Errorf("keytab", "%v.", err)
		}
	}
	return login, nil
}

// tokenSchemes are the file systems that a secured node reads only with a delegation token.
var tokenSchemes = []string{"hdfs", "viewfs", "webhdfs", "ofs"}

// prepareSecured is prepare for a cluster that uses Kerberos.
func prepareSecured(allocation *allocator.Allocation) appmaster.Launch {
	launch := prepare(allocation)
	for _, resource := range launch.Context.GetResources() {
		if scheme := resource.GetUrl().GetScheme(); slices.Contains(tokenSchemes, scheme) {
			return appmaster.Launch{Task: launch.Task, Err: fmt.Errorf(
				"under Kerberos an artifact from %s:// needs a delegation token, which usher does not get; serve it over https, or have the task fetch it", scheme)}
		}
	}
	return launch
}

// fetch sends a request to a node's web port, and again with a ticket if the node asks for one.
func (s settings) fetch(request *http.Request) (*http.Response, error) {
	response, err := webClient.Do(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized || s.security.Login == nil {
		return response, err
	}
	response.Body.Close()
	proof, err := s.security.Login.Negotiate(strings.ToLower(request.URL.Hostname()))
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", proof)
	return webClient.Do(request)
}
