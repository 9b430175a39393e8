package scaffold

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

const module = "github.com/usher/usher"

// SDK says where a plugin gets its SDK. One field is set.
type SDK struct {
	// Checkout is the absolute path of usher's source.
	Checkout string
	// Revision is a tag or commit of usher's repository.
	Revision string
}

// FindSDK returns the checkout of usher that holds dir. With no dir, it looks
// around the working directory and this executable, and then falls back on
// revision, which this executable was built from.
func FindSDK(dir, revision string) (SDK, error) {
	if dir != "" {
		if root, ok := checkoutAround(dir); ok {
			return SDK{Checkout: root}, nil
		}
		return SDK{}, fmt.Errorf("%s is not a checkout of usher: pass -sdk the folder that holds usher's go.mod", dir)
	}
	executable, _ := os.Executable()
	for _, start := range []string{".", executable} {
		if root, ok := checkoutAround(start); ok {
			return SDK{Checkout: root}, nil
		}
	}
	if revision == "" {
		return SDK{}, fmt.Errorf("this build does not know its version, and so which SDK fits: run `git clone https://%s`, and pass -sdk that folder", module)
	}
	return SDK{Revision: revision}, nil
}

// GoPackage is what "go get" takes to fetch a Revision's SDK.
func (s SDK) GoPackage() string { return module + "/plugins/weights@" + s.Revision }

// PythonPackage is what "pip install" takes.
func (s SDK) PythonPackage() string {
	if s.Checkout != "" {
		return filepath.Join(s.Checkout, "sdk", "python")
	}
	return "git+https://" + module + "@" + s.Revision + "#subdirectory=sdk/python"
}

func checkoutAround(path string) (string, bool) {
	path, err := filepath.Abs(path)
	if _, missing := os.Stat(path); err != nil || missing != nil {
		return "", false
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if text, _ := os.ReadFile(filepath.Join(path, "go.mod")); modfile.ModulePath(text) == module {
			return path, true
		}
	}
	return "", false
}

// moduleFiles returns a go.mod and go.sum with which "go build" works at once.
// They require just the modules that the SDK imports, at the checkout's versions.
// With no checkout, "go get" has yet to fill them in.
func (p Plugin) moduleFiles() (map[string][]byte, error) {
	if p.Checkout == "" {
		return map[string][]byte{"go.mod": []byte("module " + p.Executable() + "\n")}, nil
	}
	text, err := os.ReadFile(filepath.Join(p.Checkout, "go.mod"))
	if err != nil {
		return nil, err
	}
	ours, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil {
		return nil, err
	}
	sums, err := os.ReadFile(filepath.Join(p.Checkout, "go.sum"))
	if err != nil {
		return nil, err
	}
	needed, err := p.sdkModules()
	if err != nil {
		return nil, err
	}

	var theirs modfile.File
	err = errors.Join(theirs.AddModuleStmt(p.Executable()), theirs.AddGoStmt(ours.Go.Version))
	theirs.AddNewRequire(module, "v0.0.0", false)
	for _, required := range ours.Require {
		if slices.Contains(needed, required.Mod.Path) {
			theirs.AddNewRequire(required.Mod.Path, required.Mod.Version, true)
		}
	}
	if err := errors.Join(err, theirs.AddReplace(module, "", p.Checkout, "")); err != nil {
		return nil, err
	}
	return map[string][]byte{"go.mod": modfile.Format(theirs.Syntax), "go.sum": sums}, nil
}

func (p Plugin) sdkModules() ([]string, error) {
	list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./plugins/weights")
	list.Dir = p.Checkout
	var complaints strings.Builder
	list.Stderr = &complaints
	out, err := list.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("a plugin in Go needs the go command: install Go, or pass -lang python")
	} else if err != nil {
		return nil, fmt.Errorf("go cannot read the SDK in %s: %s", p.Checkout, strings.TrimSpace(complaints.String()))
	}
	return strings.Fields(string(out)), nil
}
