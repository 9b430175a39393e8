package yarn

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/usher/usher/plugins/internal/yarn/rpc"
)

const krb5Conf = "[libdefaults]\ndefault_realm = A.TEST\n[realms]\nA.TEST = {\nkdc = 127.0.0.1:1\n}\n"

// useSecuredCluster makes the current folder one with the files of a cluster that uses Kerberos.
func useSecuredCluster(t *testing.T, krb5 string) (host string) {
	host, err := os.Hostname()
	require.NoError(t, err)
	host = strings.ToLower(host)
	table := keytab.New()
	require.NoError(t, table.AddEntry("usher/"+host, "A.TEST", "word", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	require.NoError(t, table.AddEntry("old", "A.TEST", "word", time.Now(), 1, etypeID.RC4_HMAC))
	keys, err := table.Marshal()
	require.NoError(t, err)
	useConfDir(t, map[string]string{
		"core-site.xml": conf("hadoop.security.authentication", "Kerberos", "hadoop.rpc.protection", "privacy"),
		"yarn-site.xml": conf("yarn.resourcemanager.hostname", "rm", "yarn.resourcemanager.principal", "rm/_HOST@A.TEST"),
		"krb5.conf":     krb5, "keytab": string(keys), "cut": string(keys[:len(keys)-9]), "empty": "",
	})
	t.Chdir(os.Getenv("HADOOP_CONF_DIR"))
	t.Setenv("KRB5_CONFIG", "krb5.conf")
	return host
}

func TestKerberosFromFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(krb5Conf)
	require.NoError(t, err)
	for _, krb5 := range []string{krb5Conf, "\ufeff" + krb5Conf, strings.ReplaceAll(krb5Conf, "\n", "\r\n"), utf16, "includedir /none\n\n" + krb5Conf} {
		host := useSecuredCluster(t, krb5)
		s, err := read("principal = \"usher/_HOST\"\nkeytab = \"keytab\"")
		require.NoError(t, err)
		require.Equal(t, []any{"usher", "usher/" + host + "@A.TEST", "rm/_HOST", []rpc.Protection{rpc.Privacy}},
			[]any{s.user, s.security.Login.Principal.String(), s.security.ManagerPrincipal, s.security.Protection})
	}
}

func TestBadKerberosSettingsAreNamed(t *testing.T) {
	host := useSecuredCluster(t, krb5Conf)
	as := func(principal, keytab string) string {
		return fmt.Sprintf("principal = %q\nkeytab = %q\n", principal, keytab)
	}
	good := as("usher/_HOST", "keytab")
	for body, want := range map[string]string{
		"":                                       "turns Kerberos on, so set principal",
		as("ushr", "keytab"):                     `usher.hcl:6.*no key for ushr@A.TEST, only for \["old@A.TEST" "usher/` + host,
		as("old", "keytab"):                      "usher.hcl:6.*no aes256.* key for old@A.TEST",
		as("usher", "absent"):                    "usher.hcl:6.*absent: no such file",
		as("usher", "cut"):                       "usher.hcl:6.*cut is not a valid keytab: it is cut short or in another format.$",
		as("usher", "empty"):                     "usher.hcl:6.*empty is not a valid keytab",
		as("usher", "krb5.conf"):                 "usher.hcl:6.*krb5.conf is not a valid keytab",
		as("usher@", "keytab"):                   "usher.hcl:5.*is not a principal",
		as("usher@a.test", "keytab"):             "usher.hcl:5.*lists no kdc for the realm a.test",
		as("usher", ""):                          "either keytab or ticket_cache",
		as("usher", "") + `ticket_cache="KCM:0"`: "usher.hcl:7.*cannot read a KCM cache",

		good + `krb5_conf = "absent"`:                       "usher.hcl:7.*absent: no such file",
		good + `rpc_protection = "secret"`:                  `usher.hcl:7.*"secret" is not a level`,
		good + `resource_managers = ["rm"]`:                 "Set it to the cluster's yarn.resourcemanager.principal",
		good + `resource_manager_principal = "rm/a@B.TEST"`: "usher.hcl:7.*different realms",
		"resource_managers = [\"rm\"]\nkeytab = \"keytab\"": "Name the principal",
	} {
		_, err := read(body)
		require.Error(t, err, body)
		require.Regexp(t, want, err.Error())
	}
}
