package local

import (
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/usher/usher/plugins/local/internal/workdir"
)

// taskAccount returns whom tasks run as, nil for the server's own user, and
// the environment that they start from. None of it comes from the server's.
func taskAccount(c config, dir workdir.Dir) (*syscall.Credential, map[string]string, error) {
	account, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if c.User != "" {
		if account, err = user.Lookup(c.User); err != nil {
			return nil, nil, fmt.Errorf("cannot run tasks as %q: %w", c.User, err)
		}
	}
	env := map[string]string{"PATH": defaultPath}
	if err == nil { // In a container, the server's user may have no name.
		env["HOME"], env["USER"], env["LOGNAME"] = account.HomeDir, account.Username, account.Username
	}
	maps.Copy(env, c.TaskEnv)
	if c.User == "" || account.Uid == strconv.Itoa(os.Geteuid()) {
		return nil, env, nil
	}
	if os.Geteuid() != 0 {
		return nil, nil, fmt.Errorf("cannot run tasks as %q, since the server is not root; remove user from the allocator block", c.User)
	}
	credential, err := credentialOf(account)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot run tasks as %q: %w", c.User, err)
	}
	if closed := firstClosed(string(dir), credential); closed != "" {
		return nil, nil, fmt.Errorf("tasks run as %q, who may not enter %s; set work_dir to a folder outside it", c.User, closed)
	}
	return credential, env, nil
}

func credentialOf(account *user.User) (*syscall.Credential, error) {
	groups, err := account.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.ParseInt(text, 10, 64) // On macOS, nobody is -2.
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[1:]}, nil
}

// firstClosed names a folder on the way to path that the user may not enter.
func firstClosed(path string, user *syscall.Credential) string {
	for ; path != "/"; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return path
		}
		owner, enter := info.Sys().(*syscall.Stat_t), os.FileMode(0o001)
		if owner.Uid == user.Uid {
			enter = 0o100
		} else if slices.Contains(user.Groups, owner.Gid) {
			enter = 0o010
		}
		if info.Mode()&enter == 0 {
			return path
		}
	}
	return ""
}
