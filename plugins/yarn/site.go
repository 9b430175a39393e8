package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/rpc"
)

// site is what Hadoop's configuration folder says. What it leaves out is zero.
type site struct {
	managers          []rpc.Manager
	queue             string
	heartbeat         time.Duration
	minimumMB, stepMB int64
	webScheme         string

	kerberos                     bool
	managerPrincipal, protection string
}

func readSite(dir string, needManagers bool) (s site, err error) {
	p := properties{}
	for _, name := range []string{"core-site.xml", "mapred-site.xml", "yarn-site.xml"} {
		path := filepath.Join(dir, name)
		if err := p.read(path, 0); err != nil && (name == "yarn-site.xml" || !absent(err, path)) {
			return site{}, err
		}
	}
	method := cmp.Or(p.get("hadoop.security.authentication"), "simple")
	if s.kerberos = strings.EqualFold(method, "kerberos"); !s.kerberos && !strings.EqualFold(method, "simple") {
		return site{}, fmt.Errorf("%s sets hadoop.security.authentication to %q, and usher supports only \"simple\" and \"kerberos\"", dir, method)
	}
	s.managerPrincipal, s.protection = p.get("yarn.resourcemanager.principal"), p.get("hadoop.rpc.protection")

	var faults []error
	number := func(name string) int64 {
		text := p.get(name)
		n, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 32)
		if err != nil || n < 0 {
			faults = append(faults, fmt.Errorf("%s is %q, and must be a whole number", name, text))
		}
		return n
	}
	// Hadoop has no queue or heartbeat for applications at large, so MapReduce's stand in.
	s.queue = p.get("mapreduce.job.queuename")
	s.heartbeat = time.Duration(number("yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms")) * time.Millisecond
	s.minimumMB = number("yarn.scheduler.minimum-allocation-mb")
	if strings.HasSuffix(p.get("yarn.resourcemanager.scheduler.class"), "FairScheduler") {
		s.stepMB = cmp.Or(number("yarn.resource-types.memory-mb.increment-allocation"), number("yarn.scheduler.increment-allocation-mb"), minimumMB)
	}
	if strings.EqualFold(p.get("yarn.http.policy"), "HTTPS_ONLY") {
		s.webScheme = "https"
	}
	if needManagers {
		s.managers, err = p.managers()
	}
	if err := errors.Join(append(faults, err)...); err != nil {
		return site{}, fmt.Errorf("in %s, %w", dir, err)
	}
	return s, nil
}

func absent(err error, path string) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	return ok && failure.Path == path && errors.Is(err, fs.ErrNotExist)
}

func (p properties) managers() (managers []rpc.Manager, err error) {
	const prefix = "yarn.resourcemanager."
	suffixes := []string{""}
	if strings.EqualFold(p.get(prefix+"ha.enabled"), "true") {
		suffixes = strings.FieldsFunc(p.get(prefix+"ha.rm-ids"), func(r rune) bool { return r == ',' || r <= ' ' })
		if len(suffixes) == 0 {
			return nil, errors.New(prefix + "ha.enabled is true, but " + prefix + "ha.rm-ids is empty")
		}
		for i, id := range suffixes {
			suffixes[i] = "." + id
		}
	}
	for _, suffix := range suffixes {
		find := func(name, port string) (string, error) {
			text := cmp.Or(p.get(prefix+name+suffix), p.get(prefix+"hostname"+suffix))
			if text == "" {
				return "", fmt.Errorf("neither %s nor %s is set", prefix+name+suffix, prefix+"hostname"+suffix)
			}
			return address(text, port)
		}
		var manager rpc.Manager
		if manager.Client, err = find("address", clientPort); err != nil {
			return nil, err
		}
		if manager.Scheduler, err = find("scheduler.address", schedulerPort); err != nil {
			return nil, err
		}
		managers = append(managers, manager)
	}
	return managers, nil
}
