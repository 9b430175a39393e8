package scaffold

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

const module = "github.com/usher/usher"

// FindCheckout returns the root of the checkout of usher that holds dir. With no
// dir, it looks around the working directory, this executable, and the source
// that it was built from.
func FindCheckout(dir string) (string, error) {
	if dir != "" {
		if root, ok := checkoutAround(dir); ok {
			return root, nil
		}
		return "", fmt.Errorf("%s is not a checkout of usher: pass -sdk the folder that holds usher's go.mod", dir)
	}
	executable, _ := os.Executable()
	_, source, _, _ := runtime.Caller(0)
	for _, start := range []string{".", executable, source} {
		if root, ok := checkoutAround(start); ok {
			return root, nil
		}
	}
	return "", errors.New("found no checkout of usher, which holds the SDKs: pass -sdk the folder that holds usher's go.mod")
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
func (p Plugin) moduleFiles() (map[string][]byte, error) {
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
