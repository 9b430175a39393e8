package state_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The linter sees only the core's imports, and a goroutine needs none.
func TestTheCoreStartsNoGoroutine(t *testing.T) {
	positions := token.NewFileSet()
	for _, folder := range []string{"state", "broker", "scheduler"} {
		paths, _ := filepath.Glob(filepath.Join("..", folder, "*.go"))
		require.NotEmpty(t, paths, folder)
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			for node := range ast.Preorder(file) {
				_, statement := node.(*ast.GoStmt)
				if method, ok := node.(*ast.SelectorExpr); statement || ok && method.Sel.Name == "Go" {
					t.Errorf("%s starts a goroutine", positions.Position(node.Pos()))
				}
			}
		}
	}
}
