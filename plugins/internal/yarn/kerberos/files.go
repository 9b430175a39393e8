package kerberos

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 4 << 20

// keyTypes are those that a [Session] can protect messages with.
var keyTypes = []int32{etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96}

// parseFile survives the library's parsers, which panic on some damaged files.
func parseFile(kind, path string, parse func([]byte) error) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the %s: %v", kind, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return fmt.Errorf("cannot read the %s: %v", kind, err)
	} else if len(content) > maxFileSize {
		return fmt.Errorf("the %s %s is over %d MiB", kind, path, maxFileSize>>20)
	}
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
		if err != nil {
			err = fmt.Errorf("%s is not a valid %s: %v", path, kind, err)
		}
	}()
	return parse(slices.Clip(content))
}

// errDamaged stands in for the library's errors about a file of keys, which can quote it.
var errDamaged = errors.New("it is cut short or in another format")

// Conf is a krb5.conf.
type Conf struct {
	path   string
	parsed *config.Config
}

// ReadConf reads a krb5.conf. It does not follow includes.
func ReadConf(path string) (Conf, error) {
	conf := Conf{path: path}
	err := parseFile("Kerberos configuration", path, func(content []byte) error {
		text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
		if err != nil {
			return err
		}
		conf.parsed, err = config.NewFromString(string(text))
		if _, harmless := errors.AsType[config.UnsupportedDirective](err); harmless {
			return nil
		}
		return err
	})
	return conf, err
}

// Principal reads NAME or NAME@REALM.
func (c Conf) Principal(text string) (Principal, error) {
	name, realm, hasRealm := strings.Cut(strings.TrimSpace(text), "@")
	if !hasRealm {
		realm = c.parsed.LibDefaults.DefaultRealm
	}
	switch {
	case slices.Contains(strings.Split(name, "/"), "") || strings.ContainsAny(name+realm, "@ \t\r\n") || hasRealm && realm == "":
		return Principal{}, fmt.Errorf("%q is not a principal; write it like \"name/host@EXAMPLE.COM\"", text)
	case realm == "":
		return Principal{}, fmt.Errorf("%q names no realm, and %s has no default_realm", text, c.path)
	}
	return Principal{Name: name, Realm: realm}, nil
}

// CheckRealm fails if there is no way to find the realm's KDC.
func (c Conf) CheckRealm(realm string) error {
	listed := slices.ContainsFunc(c.parsed.Realms, func(r config.Realm) bool { return r.Realm == realm && len(r.KDC) > 0 })
	if !listed && !c.parsed.LibDefaults.DNSLookupKDC {
		return fmt.Errorf("%s lists no kdc for the realm %s, and does not set dns_lookup_kdc; files that it includes are not read", c.path, realm)
	}
	return nil
}

// CheckKeytab fails unless the keytab has a usable key for the principal.
func CheckKeytab(path string, principal Principal) error {
	_, _, err := readKeytab(path, principal)
	return err
}

// readKeytab also returns the types of the principal's usable keys.
func readKeytab(path string, principal Principal) (*keytab.Keytab, []int32, error) {
	table := keytab.New()
	if err := parseFile("keytab", path, func(content []byte) error {
		if table.Unmarshal(content) != nil {
			return errDamaged
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	usable := slices.DeleteFunc(slices.Clone(keyTypes), func(keyType int32) bool {
		_, _, err := table.GetEncryptionKey(principal.components(), principal.Realm, 0, keyType)
		return err != nil
	})
	if len(usable) > 0 {
		return table, usable, nil
	}
	var holders []string
	for _, entry := range table.Entries {
		holders = append(holders, Principal{strings.Join(entry.Principal.Components, "/"), entry.Principal.Realm}.String())
	}
	if slices.Contains(holders, principal.String()) {
		return nil, nil, fmt.Errorf("the keytab %s has no aes256-cts-hmac-sha1-96 or aes128-cts-hmac-sha1-96 key for %s; export one", path, principal)
	}
	slices.Sort(holders)
	holders = slices.Compact(holders)
	return nil, nil, fmt.Errorf("the keytab %s has no key for %s, only for %q", path, principal, holders[:min(len(holders), 8)])
}

// readCache returns the ticket-granting ticket that kinit left in a file.
func readCache(path string, principal Principal) (t ticket, err error) {
	var cache credentials.CCache
	if err := parseFile("ticket cache", path, cache.Unmarshal); err != nil {
		return t, fmt.Errorf("%v; run kinit", err)
	}
	if owner := (Principal{cache.GetClientPrincipalName().PrincipalNameString(), cache.GetClientRealm()}); owner != principal {
		return t, fmt.Errorf("the ticket cache %s belongs to %q, not to %s", path, owner, principal)
	}
	entry, ok := cache.GetEntry(principal.granter().components())
	if !ok || t.Unmarshal(entry.Ticket) != nil {
		return t, fmt.Errorf("the ticket cache %s holds no ticket-granting ticket; run kinit", path)
	}
	t.key, t.start, t.end, t.renewUntil = entry.Key, entry.StartTime, entry.EndTime, entry.RenewTill
	if t.start.Before(entry.AuthTime) {
		t.start = entry.AuthTime
	}
	return t, nil
}
