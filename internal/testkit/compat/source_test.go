package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	root   = "../../../"
	module = "github.com/usher/usher/"
)

// source is the product's hand-written Go files, by their path in the checkout.
type source map[string]*ast.File

// parseSource reads in this process, which is how "go test" learns that its cached result depends on the files.
func parseSource(t *testing.T) source {
	code := source{}
	require.NoError(t, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		relative := strings.TrimPrefix(name, root)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains([]string{".git", "bin", "e2e", "examples", "website"}, relative) || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasSuffix(name, ".pb.go"):
			return nil
		}
		code[relative], err = parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		return err
	}))
	return code
}

// nodes yields the nodes of one type in and below a folder, each with its own folder.
func nodes[Node ast.Node](code source, under string) iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for name, file := range code {
			if !strings.HasPrefix(name, under+"/") {
				continue
			}
			for node := range ast.Preorder(file) {
				if node, ok := node.(Node); ok && !yield(path.Dir(name), node) {
					return
				}
			}
		}
	}
}

// values returns what one package's constants and variables are declared as.
func (code source) values(dir string) map[string]ast.Expr {
	values := map[string]ast.Expr{}
	for folder, spec := range nodes[*ast.ValueSpec](code, dir) {
		if folder == dir && len(spec.Values) == 1 {
			values[spec.Names[0].Name] = spec.Values[0]
		}
	}
	return values
}

// text returns a string literal's value, and "" for anything else.
func text(expression ast.Expr) string {
	literal, ok := expression.(*ast.BasicLit)
	if !ok || literal == nil || literal.Kind != token.STRING {
		return ""
	}
	value, _ := strconv.Unquote(literal.Value) // The parser has checked it.
	return value
}
