package yarn

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/rpc"
)

func read(body string) (settings, error) {
	return readSettings(base.Config{File: "usher.hcl", Line: 4, Body: []byte("\n" + body)})
}

// conf renders pairs of names and values as a Hadoop file.
func conf(pairs ...string) string {
	text := "<?xml version=\"1.0\"?>\n<configuration>\n"
	for i := 0; i < len(pairs); i += 2 {
		text += fmt.Sprintf("<property>\n<name>%s</name>\n<value>%s</value>\n</property>\n", pairs[i], pairs[i+1])
	}
	return text + "</configuration>\n"
}

func useConfDir(t *testing.T, files map[string]string) {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	t.Setenv("HADOOP_CONF_DIR", dir)
}

func TestTheBlockAloneNamesACluster(t *testing.T) {
	useConfDir(t, nil) // It is not read.
	s, err := read(`resource_managers = ["rm1", "rm2:9032", "[::1]"]` + "\nuser = \"etl\"")
	require.NoError(t, err)
	require.Equal(t, []rpc.Manager{
		{Client: "rm1:8032", Scheduler: "rm1:8030"}, {Client: "rm2:9032", Scheduler: "rm2:8030"}, {Client: "[::1]:8032", Scheduler: "[::1]:8030"},
	}, s.managers)
	require.Equal(t, []any{"etl", "default", time.Second, int64(1024)}, []any{s.user, s.master.Queue, s.master.Heartbeat, s.master.StepMB})
}

func TestHadoopConfDir(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "batch")
	t.Setenv("RM_DOMAIN", "example.com")
	useConfDir(t, map[string]string{
		"mapred-site.xml": conf("mapreduce.job.queuename", "nightly", "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", "500"),
		"core-site.xml":   `<configuration><property name="yarn.http.policy" value="HTTPS_ONLY"><final>true</final></property></configuration>`,
		"yarn-site.xml": strings.Replace(conf(
			"yarn.http.policy", "HTTP_ONLY",
			"yarn.scheduler.minimum-allocation-mb", " 256 ",
			"yarn.resourcemanager.scheduler.class", "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
		), "<configuration>", `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
			<xi:include href="ha.xml"/><xi:include href="absent.xml"><xi:fallback/></xi:include>`, 1),
		"ha.xml": conf(
			"yarn.resourcemanager.ha.enabled", "TRUE", "yarn.resourcemanager.ha.rm-ids", "a,\n b",
			"yarn.resourcemanager.hostname.a", "one.${env.RM_DOMAIN}", "yarn.resourcemanager.hostname.b", "two",
			"yarn.resourcemanager.scheduler.address.b", "${yarn.resourcemanager.hostname.b}:${env.NO_SUCH_PORT:-9030}",
		),
	})
	s, err := read("")
	require.NoError(t, err)
	require.Equal(t, []rpc.Manager{{Client: "one.example.com:8032", Scheduler: "one.example.com:8030"}, {Client: "two:8032", Scheduler: "two:9030"}}, s.managers)
	require.Equal(t, []any{"batch", "https", "nightly", 500 * time.Millisecond, int64(256), int64(1024)},
		[]any{s.user, s.webScheme, s.master.Queue, s.master.Heartbeat, s.master.MinimumMB, s.master.StepMB})

	s, err = read(`queue = "own"`)
	require.NoError(t, err)
	require.Equal(t, "own", s.master.Queue)
}

func TestSiteFilesAsPeopleSaveThem(t *testing.T) {
	clean := conf("yarn.resourcemanager.hostname", "rm")
	declaring := func(encoding string) string { return strings.Replace(clean, "?>", ` encoding="`+encoding+`"?>`, 1) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(declaring("UTF-16"))
	require.NoError(t, err)
	for _, content := range []string{
		"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16, "\n\n" + clean,
		strings.Replace(declaring("ISO-8859-1"), "<name>", "<description>caf\xe9</description><name>", 1),
	} {
		useConfDir(t, map[string]string{"yarn-site.xml": content})
		s, err := read("")
		require.NoError(t, err)
		require.Equal(t, "rm:8032", s.managers[0].Client)
	}
}

func TestBadSiteFilesAreNamed(t *testing.T) {
	for want, content := range map[string]string{
		"yarn-site.xml is not a Hadoop <configuration>: XML syntax error on line 2": "<configuration>\n<property></name>",
		"neither yarn.resourcemanager.address nor yarn.resourcemanager.hostname":    conf(),
		"ha.rm-ids is empty":                conf("yarn.resourcemanager.ha.enabled", "true"),
		`authentication to "token"`:         conf("hadoop.security.authentication", "token"),
		`minimum-allocation-mb is "1g"`:     conf("yarn.scheduler.minimum-allocation-mb", "1g"),
		`"${loop}" is not the address`:      conf("yarn.resourcemanager.hostname", "${loop}", "loop", "${loop}"),
		"includes may be nested":            `<configuration><include href="yarn-site.xml"/></configuration>`,
		"gone.xml: no such file":            `<configuration><include href="gone.xml"/></configuration>`,
		"yarn-site.xml is over 4 MiB":       strings.Repeat(" ", maxConfSize+1),
		"holds NUL bytes; save it as UTF-8": "<\x00c\x00",
	} {
		useConfDir(t, map[string]string{"yarn-site.xml": content})
		_, err := read("")
		require.ErrorContains(t, err, want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", "")
	t.Setenv("YARN_CONF_DIR", "")
	const cluster = "\nresource_managers = [\"rm\"]"
	for body, want := range map[string]string{
		"":                                       "usher.hcl:4.*HADOOP_CONF_DIR",
		`resource_managers = ["http://rm:8088"]`: "usher.hcl:5.*not the address of an RPC port",
		`resource_managers = ["rm1,rm2"]`:        "usher.hcl:5.*not the address",
		`resource_managers = ["rm:70000"]`:       "usher.hcl:5.*not the address",
		`hadoop_conf_dir = "/no/such"`:           "usher.hcl:5.*/no/such/yarn-site.xml",
		`schedulers = ["a", "b"]` + cluster:      "usher.hcl:5.*one address for each",
		`heartbeat_interval = "1h"` + cluster:    "usher.hcl:5.*Invalid heartbeat_interval",
		`heartbeat_interval = "0s"` + cluster:    "usher.hcl:5.*Invalid heartbeat_interval",
		`mhz_per_vcore = 0` + cluster:            "usher.hcl:5.*Invalid mhz_per_vcore",
		`minimum_memory = 0` + cluster:           "usher.hcl:5.*Invalid minimum_memory",
	} {
		_, err := read(body)
		require.Error(t, err, body)
		require.Regexp(t, want, err.Error())
	}
}
