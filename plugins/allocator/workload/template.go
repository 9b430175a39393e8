package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strconv"
	"text/template"
	"text/template/parse"

	"github.com/hashicorp/go-envparse"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
)

// File is a rendered template.
type File struct {
	// Destination is absolute, or relative to the task's folder. The allocator
	// must check that it leads nowhere else.
	Destination string
	Content     []byte
	Mode        fs.FileMode
}

// Render is [Env.RenderTemplates] for the templates of a decoded job.
func (e *Env) Render(templates []*nomad.Template) ([]File, error) {
	return e.RenderTemplates(templatesOf(templates))
}

// RenderTemplates renders inline templates that need only the environment, and adds the
// variables of those that set env = true.
func (e *Env) RenderTemplates(templates []*allocator.Template) ([]File, error) {
	var files []File
	added := map[string]string{}
	for _, spec := range templates {
		file, err := e.render(spec)
		if err == nil && spec.Env {
			var vars map[string]string
			vars, err = envparse.Parse(bytes.NewReader(file.Content))
			maps.Copy(added, vars)
		}
		if err != nil {
			return nil, fmt.Errorf("template for %q: %w", spec.Destination, err)
		}
		files = append(files, file)
	}
	maps.Copy(e.Vars, added)
	return files, nil
}

func (e *Env) render(spec *allocator.Template) (File, error) {
	if spec.Source != "" {
		return File{}, errors.New("source is not supported here; put the text in data")
	}
	mode, err := strconv.ParseUint(cmp.Or(spec.Perms, "0644"), 8, 9)
	if err != nil {
		return File{}, fmt.Errorf("perms %q must be octal, from \"0000\" to \"0777\"", spec.Perms)
	}
	parsed, err := template.New("data").Delims(spec.LeftDelimiter, spec.RightDelimiter).Funcs(e.functions()).Parse(spec.Data)
	if err != nil {
		return File{}, err
	}
	if err := onlyEnv(parsed.Root); err != nil {
		return File{}, err
	}
	out := &boundedBuffer{env: e}
	if err := parsed.Execute(out, nil); err != nil {
		return File{}, err
	}
	return File{Destination: e.Interpolate(spec.Destination), Content: out.content, Mode: fs.FileMode(mode)}, nil
}

func (e *Env) functions() template.FuncMap {
	return template.FuncMap{
		"env": func(name string) string {
			value, _ := e.lookup(name)
			return value
		},
		"envOrDefault": func(name, fallback string) string {
			if value, ok := e.lookup(name); ok {
				return value
			}
			return fallback
		},
		"mustEnv": func(name string) (string, error) {
			if value, _ := e.lookup(name); value != "" {
				return value, nil
			}
			return "", fmt.Errorf("%q is not set", name)
		},
	}
}

// onlyEnv refuses loops, calls and the functions that build text, any of which
// could make a small template take for ever.
func onlyEnv(node parse.Node) error {
	var children []parse.Node
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			children = node.Nodes
		}
	case *parse.ActionNode:
		children = []parse.Node{node.Pipe}
	case *parse.IfNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	case *parse.WithNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			children = append(children, command.Args...)
		}
	case *parse.IdentifierNode:
		switch node.Ident {
		case "env", "envOrDefault", "mustEnv", "and", "or", "not", "eq", "ne":
		default:
			return fmt.Errorf("%s is not supported here; a template may use only env", node.Ident)
		}
	case *parse.TextNode, *parse.StringNode, *parse.NumberNode, *parse.BoolNode, *parse.VariableNode, *parse.DotNode:
	default:
		return fmt.Errorf("%.40q is not supported here; a template may use only env", node)
	}
	for _, child := range children {
		if err := onlyEnv(child); err != nil {
			return err
		}
	}
	return nil
}

// boundedBuffer charges what is written to the task's allowance.
type boundedBuffer struct {
	env     *Env
	content []byte
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if !b.env.spend(len(data)) {
		return 0, errTooLarge
	}
	b.content = append(b.content, data...)
	return len(data), nil
}
