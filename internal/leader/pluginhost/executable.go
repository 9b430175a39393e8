package pluginhost

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/plugins/base"
)

// ErrNotInstalled is wrapped by errors about a plugin that this server lacks.
var ErrNotInstalled = errors.New("not installed")

// A name arrives over HTTP and becomes part of a path.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// CheckName says what is wrong with a plugin's name, if anything.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a plugin: use up to 64 letters, digits, - and _, starting with a letter or digit", name)
	}
	return nil
}

// executable is all that decides which process a launch yields.
type executable struct {
	kind     base.Kind
	name     string
	settings Settings
	// path and file are unset for a built-in.
	path string
	file fs.FileInfo
}

// find looks in plugin_dir first, so that a built-in added in a later release
// does not displace a user's plugin of the same name.
func (h *Host) find(kind base.Kind, name string) (executable, error) {
	if err := CheckName(name); err != nil {
		return executable{}, err
	}
	h.mu.Lock()
	dir, found := h.dir, executable{kind: kind, name: name, settings: h.settings[name]}
	h.mu.Unlock()

	fileName := "usher-" + found.id()
	if dir != "" {
		if err := found.locate(filepath.Join(dir, fileName)); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	if builtins[found.id()] != nil && found.settings.SHA256 == "" {
		return found, nil
	}
	advice := "set plugin_dir and put " + fileName + " there"
	if dir != "" {
		advice = "put " + fileName + " in " + dir
	}
	return found, fmt.Errorf("%s plugin %q is %w: %s, or use one of %s", kind, name, ErrNotInstalled, advice, strings.Join(h.names(kind), ", "))
}

func (e *executable) id() string { return string(e.kind) + "-" + e.name }

func (e *executable) locate(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	e.path, e.file = path, file
	switch {
	case !file.Mode().IsRegular():
		return fmt.Errorf("%s is not a file: it must be the plugin's executable itself", path)
	case file.Mode()&0o111 == 0:
		return fmt.Errorf("%s is not executable: run chmod +x on it", path)
	}
	return e.verify()
}

func (e *executable) verify() error {
	if e.settings.SHA256 == "" {
		return nil
	}
	file, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(sum, e.settings.SHA256) {
		return fmt.Errorf("%s has sha256 %s, but the server's plugin block expects %s", e.path, sum, e.settings.SHA256)
	}
	return nil
}

func (e *executable) same(other executable) bool {
	if e.path != other.path || !reflect.DeepEqual(e.settings, other.settings) {
		return false
	}
	return e.file == nil || os.SameFile(e.file, other.file) &&
		e.file.Size() == other.file.Size() && e.file.ModTime().Equal(other.file.ModTime())
}

// inherited is all of the server's environment that a plugin gets unasked.
var inherited = []string{"PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL"}

func (e *executable) environment() []string {
	var env []string
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		// Built-in allocators read their engines' own variables, such as NOMAD_ADDR.
		if slices.Contains(inherited, name) || e.path == "" && e.kind == base.Allocator {
			env = append(env, entry)
		}
	}
	for name, value := range e.settings.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// Installed lists the built-in plugins and those in plugin_dir.
func (h *Host) Installed() []api.InstalledPlugin {
	var all []api.InstalledPlugin
	for _, kind := range []base.Kind{base.Allocator, base.Weight} {
		for _, name := range h.names(kind) {
			found, err := h.find(kind, name)
			plugin := api.InstalledPlugin{Kind: string(kind), Name: name, Path: found.path}
			if err != nil {
				plugin.Problem = err.Error()
			}
			all = append(all, plugin)
		}
	}
	return all
}

func (h *Host) names(kind base.Kind) []string {
	h.mu.Lock()
	dir := h.dir
	h.mu.Unlock()
	ids := slices.Collect(maps.Keys(builtins))
	entries, _ := os.ReadDir(dir) // find reports a directory that cannot be read.
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name(), "usher-"); ok {
			ids = append(ids, id)
		}
	}
	var names []string
	for _, id := range ids {
		if name, ok := strings.CutPrefix(id, string(kind)+"-"); ok && validName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
