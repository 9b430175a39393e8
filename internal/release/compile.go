package main

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/usher/usher/internal/lib/version"
)

// binary is usher, compiled for one platform.
type binary struct {
	version.Build
	platform, system, arch string
	path                   string
}

func compile(platform, work string) (binary, error) {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok {
		return binary{}, fmt.Errorf("%q is not a platform: write OS/ARCH, such as linux/amd64", platform)
	}
	log.Printf("Building for %s.", platform)
	b := binary{platform: platform, system: system, arch: arch, path: filepath.Join(work, system+"-"+arch)}
	if _, err := output(b.goCommand("build", "-ldflags=-s -w", "-o", b.path, ".")); err != nil {
		return b, err
	}
	info, err := buildinfo.ReadFile(b.path)
	if err != nil {
		return b, err
	}
	if b.Build = version.Of(info); b.Time.IsZero() {
		return b, errors.New("the source does not say which commit it is: build in a clone, or from what `git archive` wrote")
	}
	b.Time = b.Time.UTC()
	return b, nil
}

// goCommand overrides the user's settings that would change the binary. An empty one would not override "go env -w".
func (b binary) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+b.system, "GOARCH="+b.arch, "GOFLAGS=-trimpath -mod=readonly",
		"CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off", "GOWORK=off")
	return cmd
}

// completions holds the script for each shell.
type completions map[string][]byte

func (b binary) completions() (scripts completions, err error) {
	scripts = completions{}
	for _, shell := range []string{"bash", "fish", "zsh"} {
		if scripts[shell], err = output(exec.Command(b.path, "completion", shell)); err != nil {
			return nil, err
		}
	}
	return scripts, nil
}

func output(cmd *exec.Cmd) ([]byte, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, &complaints)
	}
	return out, nil
}
