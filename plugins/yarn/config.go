package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/rpc"
)

// YARN's defaults.
const (
	clientPort    = "8032"
	schedulerPort = "8030"
	minimumMB     = 1024
)

// block is the allocator's block. What it leaves out comes from Hadoop's files.
type block struct {
	ResourceManagers []string       `hcl:"resource_managers,optional"`
	Schedulers       []string       `hcl:"schedulers,optional"`
	ConfDir          string         `hcl:"hadoop_conf_dir,optional"`
	Queue            string         `hcl:"queue,optional"`
	User             string         `hcl:"user,optional"`
	Heartbeat        *time.Duration `hcl:"heartbeat_interval,optional"`
	MHzPerVcore      int64          `hcl:"mhz_per_vcore,optional"`
	MinimumMemory    *int64         `hcl:"minimum_memory,optional"`
	WorkDir          string         `hcl:"work_dir,optional"`

	Principal        string `hcl:"principal,optional"`
	Keytab           string `hcl:"keytab,optional"`
	TicketCache      string `hcl:"ticket_cache,optional"`
	Krb5Conf         string `hcl:"krb5_conf,optional"`
	ManagerPrincipal string `hcl:"resource_manager_principal,optional"`
	Protection       string `hcl:"rpc_protection,optional"`
}

type settings struct {
	managers []rpc.Manager
	user     string
	security rpc.Security
	workDir  string
	// webScheme is how the NodeManagers serve logs.
	webScheme string
	master    appmaster.Config
}

func readSettings(config base.Config) (settings, error) {
	b := block{MHzPerVcore: 1000}
	if err := config.Decode(&b); err != nil {
		return settings{}, err
	}
	if b.ConfDir == "" && len(b.ResourceManagers) == 0 {
		if b.ConfDir = cmp.Or(os.Getenv("HADOOP_CONF_DIR"), os.Getenv("YARN_CONF_DIR")); b.ConfDir == "" {
			return settings{}, config.Errorf("resource_managers",
				"Name the cluster with resource_managers or hadoop_conf_dir, or start the server with HADOOP_CONF_DIR set.")
		}
	}
	var site site
	if b.ConfDir != "" {
		var err error
		if site, err = readSite(b.ConfDir, len(b.ResourceManagers) == 0); err != nil {
			return settings{}, config.Errorf("hadoop_conf_dir", "%v.", err)
		}
	}

	s := settings{managers: site.managers, workDir: b.WorkDir, user: cmp.Or(b.User, defaultUser()), webScheme: cmp.Or(site.webScheme, "http")}
	s.master = appmaster.Config{
		Queue:       cmp.Or(b.Queue, site.queue, "default"),
		Heartbeat:   *cmp.Or(b.Heartbeat, new(cmp.Or(site.heartbeat, time.Second))),
		MHzPerVcore: b.MHzPerVcore,
		MinimumMB:   *cmp.Or(b.MinimumMemory, new(cmp.Or(site.minimumMB, minimumMB))),
	}
	s.master.StepMB = cmp.Or(site.stepMB, s.master.MinimumMB)
	s.master.Brisk = s.master.Heartbeat / 10

	var fault error
	if s.security, fault = b.security(config, site); s.security.Login != nil && b.User == "" {
		s.user, _, _ = strings.Cut(s.security.Login.Principal.Name, "/")
	}
	faults := []error{s.master.Check(config, b.WorkDir), fault}
	if s.user == "" {
		faults = append(faults, config.Errorf("user", "The server's own user has no name, so name the Hadoop user to run as."))
	}
	if len(b.ResourceManagers)+len(b.Schedulers) > 0 {
		var err error
		s.managers, err = b.managers(config)
		faults = append(faults, err)
	}
	return s, errors.Join(faults...)
}

func (b block) managers(config base.Config) (managers []rpc.Manager, err error) {
	if len(b.Schedulers) > 0 && len(b.Schedulers) != len(b.ResourceManagers) {
		return nil, config.Errorf("schedulers", "Give one address for each of resource_managers, in the same order.")
	}
	for i, text := range b.ResourceManagers {
		var manager rpc.Manager
		if manager.Client, err = address(text, clientPort); err != nil {
			return nil, config.Errorf("resource_managers", "%v.", err)
		}
		host, _, _ := net.SplitHostPort(manager.Client)
		manager.Scheduler = net.JoinHostPort(host, schedulerPort)
		if len(b.Schedulers) > 0 {
			if manager.Scheduler, err = address(b.Schedulers[i], schedulerPort); err != nil {
				return nil, config.Errorf("schedulers", "%v.", err)
			}
		}
		managers = append(managers, manager)
	}
	return managers, nil
}

// address reads HOST or HOST:PORT.
func address(text, defaultPort string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), defaultPort
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/,${} ") || strings.Contains(host, ":") && net.ParseIP(host) == nil {
		return "", fmt.Errorf("%q is not the address of an RPC port; write it like \"rm1.example.com:%s\"", text, defaultPort)
	}
	return net.JoinHostPort(host, port), nil
}

// defaultUser is whom Hadoop's own commands would act as.
func defaultUser() string {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}
