package compat

import (
	"cmp"
	"go/ast"
	"go/types"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// routes lists the rows of the HTTP API's table, and their terms.
func routes(t *testing.T, code source) (lines []string) {
	constants := code.values("internal/httpapi")
	var table *ast.CompositeLit
	for _, literal := range nodes[*ast.CompositeLit](code, "internal/httpapi") {
		if literal.Type != nil && types.ExprString(literal.Type) == "[]route" {
			table = literal
		}
	}
	require.NotNil(t, table, "httpapi has no table of routes")
	for _, row := range table.Elts {
		cells := row.(*ast.CompositeLit).Elts
		method := strings.TrimPrefix(types.ExprString(constants[types.ExprString(cells[0])]), "http.Method")
		pattern := cmp.Or(text(cells[1]), text(constants[types.ExprString(cells[1])]))
		require.NotEmpty(t, pattern, "the path %s is no plain constant", types.ExprString(cells[1]))
		lines = append(lines, routeName(method, pattern))
	}
	return append(lines, routeTerms(t)...)
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

// routeName leaves out the names of wildcards, which no client sends.
func routeName(method, pattern string) string {
	return strings.ToUpper(method) + " " + wildcard.ReplaceAllString(pattern, "*")
}

type parameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
}

// routeTerms lists the role and the parameters that the OpenAPI file gives each route.
func routeTerms(t *testing.T) (lines []string) {
	var file struct {
		Paths map[string]struct {
			Parameters []parameter
			Methods    map[string]struct {
				Role       string `yaml:"x-role"`
				Parameters []parameter
			} `yaml:",inline"`
		}
		Components struct{ Parameters map[string]parameter }
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, root, "website/static/openapi.yaml")), &file))
	for pattern, shared := range file.Paths {
		for method, route := range shared.Methods {
			lines = append(lines, routeName(method, pattern)+" needs the role "+route.Role)
			for _, p := range append(route.Parameters, shared.Parameters...) {
				if p.Ref != "" {
					p = file.Components.Parameters[path.Base(p.Ref)]
				}
				if p.In != "path" {
					lines = append(lines, routeName(method, pattern)+" takes the "+p.In+" parameter "+p.Name)
				}
			}
		}
	}
	return lines
}
