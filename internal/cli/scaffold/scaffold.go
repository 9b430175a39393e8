// Package scaffold writes a new weight plugin that builds and passes its test
// as it stands.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"text/template"

	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/hcltext"
)

//go:embed templates
var templates embed.FS

// Language is what a plugin is written in.
type Language string

// The languages that have an SDK.
const (
	Go     Language = "go"
	Python Language = "python"
)

// Plugin describes a plugin to write.
type Plugin struct {
	Name     string
	Language Language
	SDK
	// Parent is the absolute path of the directory that gets the plugin's folder.
	Parent string
}

// Executable is the name of the plugin's executable, and of its folder.
func (p Plugin) Executable() string { return "usher-weight-" + p.Name }

// Dir is the plugin's folder.
func (p Plugin) Dir() string { return filepath.Join(p.Parent, p.Executable()) }

// Block is the config that puts the plugin in a queue.
func (p Plugin) Block() string { return fmt.Sprintf("weight %q { weight = 10 }", p.Name) }

// Write makes the plugin's folder, which must not exist, and fills it.
func (p Plugin) Write() error {
	if err := pluginhost.CheckName(p.Name); err != nil {
		return err
	}
	files, err := p.files()
	if err != nil {
		return err
	}
	if err := os.Mkdir(p.Dir(), 0o777); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists: remove it, or choose another name", p.Dir())
	} else if err != nil {
		return err
	}
	for name, content := range files {
		mode := fs.FileMode(0o666)
		if name == p.Executable() {
			mode = 0o777
		}
		if err := os.WriteFile(filepath.Join(p.Dir(), name), content, mode); err != nil {
			return errors.Join(err, os.RemoveAll(p.Dir()))
		}
	}
	return nil
}

func (p Plugin) files() (files map[string][]byte, err error) {
	sources := map[string]string{"usher.hcl": "usher.hcl"}
	if p.Language == Go {
		sources["main.go"], sources["main_test.go"] = "go/main.go", "go/main_test.go"
		if files, err = p.moduleFiles(); err != nil {
			return nil, err
		}
	} else {
		sources[p.Executable()], sources["test_weight.py"] = "python/plugin", "python/test_weight.py"
		files = map[string][]byte{}
	}
	for name, source := range sources {
		if files[name], err = p.render(source); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (p Plugin) render(source string) ([]byte, error) {
	parsed, err := template.New(filepath.Base(source)+".tmpl").Funcs(template.FuncMap{"hcl": hcltext.Quote}).
		ParseFS(templates, "templates/"+source+".tmpl")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, p)
	return text.Bytes(), err
}
