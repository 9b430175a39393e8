// Notices writes the licences of all that is linked into usher, which a release
// must pass on. Run it at the root of the checkout.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesIntroduction = `usher is built with the software below. Each part is under the terms that follow its name.

usher changes none of it. The source of a module is what "go mod download MODULE@VERSION" fetches,
and that of Go is at https://go.dev/dl/.
`

var (
	legalName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)\b`)
	// licenceName leaves out the files that only accompany a licence.
	licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying)\b`)
)

// linkedPackage is part of what "go list" says of a package.
type linkedPackage struct {
	Dir        string
	EmbedFiles []string
	// Module is nil in the standard library.
	Module *linkedModule
}

type linkedModule struct {
	Path, Version, Dir string
	Main               bool
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: notices OS ARCH FILE")
	}
	text, err := noticesFor(os.Args[1], os.Args[2])
	if path := os.Args[3]; err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o644))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// noticesFor returns the terms of everything that is linked into one platform's binary.
func noticesFor(system, arch string) ([]byte, error) {
	ask := func(args ...string) ([]byte, error) {
		cmd := exec.Command("go", args...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+arch), os.Stderr
		return cmd.Output()
	}
	toolchain, err := ask("env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	release, root, _ := strings.Cut(strings.TrimSpace(string(toolchain)), "\n")
	listing, err := ask("list", "-deps", "-json=Dir,EmbedFiles,Module", ".")
	if err != nil {
		return nil, err
	}
	var packages []linkedPackage
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		p := linkedPackage{}
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if p.Module == nil {
			p.Module = &linkedModule{Path: "Go", Version: release, Dir: root}
		}
		packages = append(packages, p)
	}
	return notices(packages)
}

// notices looks in every folder from a linked file up to its module's root,
// since code that a module has borrowed keeps its terms beside it.
func notices(packages []linkedPackage) ([]byte, error) {
	folders := map[linkedModule][]string{}
	for _, p := range packages {
		dir, err := filepath.Rel(p.Module.Dir, p.Dir)
		if err != nil {
			return nil, err
		}
		for _, name := range append(p.EmbedFiles, "source.go") {
			for folder := filepath.Join(dir, name); folder != "."; {
				folder = filepath.Dir(folder)
				// What lies at our own root is not a third party's.
				if folder != "." || !p.Module.Main {
					folders[*p.Module] = append(folders[*p.Module], folder)
				}
			}
		}
	}
	text := bytes.NewBufferString(noticesIntroduction)
	var faults []error
	for _, module := range slices.SortedFunc(maps.Keys(folders), func(a, b linkedModule) int { return strings.Compare(a.Path, b.Path) }) {
		faults = append(faults, module.writeTerms(text, slices.Compact(slices.Sorted(slices.Values(folders[module])))))
	}
	return text.Bytes(), errors.Join(faults...)
}

func (m linkedModule) writeTerms(text *bytes.Buffer, folders []string) error {
	licensed, rule := m.Main, strings.Repeat("=", 80)
	for _, folder := range folders {
		names, err := legalFiles(filepath.Join(m.Dir, folder))
		if err != nil {
			return err
		}
		for _, name := range names {
			terms, err := os.ReadFile(filepath.Join(m.Dir, folder, name))
			if err != nil {
				return err
			}
			terms = bytes.TrimRight(terms, " \t\r\n")
			licensed = licensed || folder == "." && licenceName.MatchString(name) && len(terms) > 0
			fmt.Fprintf(text, "\n%s\n%s: %s\n%[1]s\n\n%[4]s\n", rule, strings.TrimSpace(m.Path+" "+m.Version), filepath.Join(folder, name), terms)
		}
	}
	if !licensed {
		return fmt.Errorf("%s %s has no licence in %s, so it cannot be passed on: use a version that has one, or do without it", m.Path, m.Version, m.Dir)
	}
	return nil
}

func legalFiles(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && legalName.MatchString(name) && filepath.Ext(name) != ".go" {
			names = append(names, name)
		}
	}
	return names, err
}
