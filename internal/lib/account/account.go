// Package account looks up this machine's Unix accounts, and learns from the
// kernel which of them is at the other end of a connection.
//
// It asks id(1) and not os/user, which in a static binary reads only
// /etc/passwd and so misses the LDAP and SSSD accounts of most shared machines.
package account

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Account is a Unix account. It is shared, and must not be changed.
type Account struct {
	// Name is the UID in decimal if the account has no entry, as is common in a container.
	Name     string
	UID, GID uint32
	// Groups holds GID too.
	Groups []uint32
	// Group is the name of GID.
	Group string
	// Home is empty if the account has no entry.
	Home string
}

// ErrUnknown means that the machine has no such account.
var ErrUnknown = errors.New("this machine has no such account")

const (
	// cacheLife is how long a change of an account's groups may go unnoticed.
	cacheLife = 30 * time.Second
	// lookupTimeout bounds the wait for a directory server.
	lookupTimeout = 10 * time.Second
	maxCached     = 10_000
)

type entry struct {
	expires time.Time
	result  func() (*Account, error)
}

var cache = struct {
	sync.Mutex
	entries map[string]*entry
}{entries: map[string]*entry{}}

// Lookup finds an account by its name or its UID in decimal. It finds one that was made a moment ago.
func Lookup(name string) (*Account, error) {
	if found, err := Cached(name); err == nil {
		return found, nil
	}
	return cached(name, true)
}

// Cached is Lookup for a hot path: it remembers for a while that there is no such account, too.
func Cached(name string) (*Account, error) { return cached(name, false) }

func cached(name string, renew bool) (*Account, error) {
	cache.Lock()
	e := cache.entries[name]
	if e == nil || renew || time.Now().After(e.expires) {
		if len(cache.entries) >= maxCached {
			clear(cache.entries)
		}
		e = &entry{time.Now().Add(cacheLife), sync.OnceValues(func() (*Account, error) { return lookup(name) })}
		cache.entries[name] = e
	}
	cache.Unlock()
	return e.result()
}

// Self returns the account that this process runs as.
func Self() *Account { return self() }

var self = sync.OnceValue(func() *Account {
	uid, gid := uint32(os.Geteuid()), uint32(os.Getegid())
	if found, err := lookup(decimal(uid)); err == nil {
		return found
	}
	return &Account{Name: decimal(uid), UID: uid, GID: gid, Groups: []uint32{gid}, Group: decimal(gid)}
})

func decimal(id uint32) string { return strconv.FormatUint(uint64(id), 10) }

// describe prints a name, its home and its group's name, then the UID, the GID and all groups.
const describe = `name=$(id -un -- "$1") || exit 3
printf '%s\n' "$name" "$(` + homeOfName + `)" "$(id -gn -- "$1")" "$(id -u -- "$1") $(id -g -- "$1") $(id -G -- "$1")"`

func lookup(name string) (*Account, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "/bin/sh", "-c", describe, "sh", name)
	command.Env, command.Dir, command.WaitDelay = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}, "/", time.Second
	out, err := command.Output()
	if command.ProcessState.ExitCode() == 3 {
		err = ErrUnknown
	}
	if err != nil {
		return nil, fmt.Errorf("account %q: %w", name, err)
	}
	lines := strings.Split(string(out), "\n")
	var ids []uint32
	for field := range strings.FieldsSeq(lines[len(lines)-2]) {
		id, err := strconv.ParseInt(field, 10, 64) // On macOS, nobody is -2.
		if err != nil {
			return nil, fmt.Errorf("account %q: %w", name, err)
		}
		ids = append(ids, uint32(id))
	}
	if len(lines) != 5 || len(ids) < 3 {
		return nil, fmt.Errorf("account %q: id(1) described it as %q", name, out)
	}
	return &Account{Name: lines[0], Home: lines[1], Group: lines[2], UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}
