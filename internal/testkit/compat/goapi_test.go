package compat

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// promised are the packages that the manual shows to users.
var promised = []string{
	"api", "plugins/base", "plugins/weights", "plugins/weights/curve",
	"plugins/allocator", "plugins/allocator/conformance", "plugins/allocator/workload",
}

// goAPI leaves what protoc wrote to the list of protocols.
func goAPI(t *testing.T, _ source) (lines []string) {
	var paths []string
	for _, folder := range promised {
		paths = append(paths, module+folder)
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, paths...)
	require.NoError(t, err)
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		lines = append(lines, exportsOf(p.Types, p.Fset)...)
	}
	return lines
}

type exports struct {
	pkg   *types.Package
	files *token.FileSet
	lines []string
}

func exportsOf(pkg *types.Package, files *token.FileSet) []string {
	e := exports{pkg: pkg, files: files}
	for _, name := range pkg.Scope().Names() {
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			// A number may be a limit or a version, and so may rise. An enum's may not change.
			named, ok := object.Type().(*types.Named)
			if object.Val().Kind() == constant.String || ok && named.Obj().Pkg() == pkg {
				e.add(object, "const %s %s = %s", name, e.spell(object.Type()), object.Val().ExactString())
			} else {
				e.add(object, "const %s %s", name, e.spell(object.Type()))
			}
		case *types.Var:
			e.add(object, "var %s %s", name, e.spell(object.Type()))
		case *types.Func:
			e.add(object, "func %s%s", name, e.signature(object.Signature()))
		case *types.TypeName:
			if object.Exported() {
				e.addType(object)
			}
		}
	}
	return e.lines
}

func (e *exports) add(object types.Object, format string, args ...any) {
	if object.Exported() && !strings.HasSuffix(e.files.Position(object.Pos()).Filename, ".pb.go") {
		e.lines = append(e.lines, strings.TrimPrefix(e.pkg.Path(), module)+": "+strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
}

func (e *exports) addType(object *types.TypeName) {
	named, ok := object.Type().(*types.Named)
	if !ok {
		e.add(object, "type %s = %s", object.Name(), e.spell(types.Unalias(object.Type())))
		return
	}
	name := e.spell(named)
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		e.add(object, "type %s struct", name)
		for i := range underlying.NumFields() {
			field := underlying.Field(i)
			if field.Embedded() {
				e.add(field, "type %s embeds %s %s", name, e.spell(field.Type()), underlying.Tag(i))
			} else {
				e.add(field, "field %s.%s %s %s", name, field.Name(), e.spell(field.Type()), underlying.Tag(i))
			}
		}
	case *types.Interface:
		// One more method breaks whoever implements it, unless only we can.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name())
		}
		if slices.ContainsFunc(methods, func(name string) bool { return !token.IsExported(name) }) {
			methods = []string{"sealed"}
		}
		e.add(object, "type %s interface { %s }", name, strings.Join(methods, ", "))
	default:
		e.add(object, "type %s %s", name, e.spell(underlying))
	}
	for _, receiver := range []types.Type{named, types.NewPointer(named)} {
		for selection := range types.NewMethodSet(receiver).Methods() {
			method := selection.Obj().(*types.Func)
			if receiver == named || types.NewMethodSet(named).Lookup(method.Pkg(), method.Name()) == nil {
				e.add(method, "method (%s) %s%s", e.spell(receiver), method.Name(), e.signature(method.Signature()))
			}
		}
	}
}

func (e *exports) spell(t types.Type) string {
	if signature, ok := t.(*types.Signature); ok {
		return "func" + e.signature(signature)
	}
	return types.TypeString(t, func(other *types.Package) string {
		if other == e.pkg {
			return ""
		}
		return strings.TrimPrefix(other.Path(), module)
	})
}

// signature leaves out the names of parameters, which no caller depends on.
func (e *exports) signature(s *types.Signature) string {
	list := func(tuple *types.Tuple, variadic bool) string {
		var spelt []string
		for v := range tuple.Variables() {
			spelt = append(spelt, e.spell(v.Type()))
		}
		if last := len(spelt) - 1; variadic {
			spelt[last] = "..." + strings.TrimPrefix(spelt[last], "[]")
		}
		return "(" + strings.Join(spelt, ", ") + ")"
	}
	var generic string
	for parameter := range s.TypeParams().TypeParams() {
		generic += fmt.Sprintf("[%s %s]", parameter, e.spell(parameter.Constraint()))
	}
	return strings.TrimSuffix(generic+list(s.Params(), s.Variadic())+" "+list(s.Results(), false), " ()")
}

func TestWhatBreaksAProgramLosesALine(t *testing.T) {
	exported := func(code string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", "package p;"+code, 0)
		require.NoError(t, err)
		pkg, err := (&types.Config{Importer: importer.Default()}).Check("p", files, []*ast.File{file}, nil)
		require.NoError(t, err)
		return exportsOf(pkg, files)
	}
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F() {}", "func f() {}", true},
		{"func F(a int) {}", "func F(a int64) {}", true},
		{"func F(a ...int) {}", "func F(a []int) {}", true},
		{"func F[T any]() {}", "func F[T comparable]() {}", true},
		{"func F(a int, g func(b int)) {}", "func F(c int, g func(d int)) {}", false},
		{"type T struct{ A int }", "type T struct{ A uint }", true},
		{"type T struct{ A int }", "type T struct{ A int `json:\"a\"` }", true},
		{"type T struct{ A int }", "type T struct{ A, B, c int }", false},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type T struct{ u }; type u int; func (u) M() {}", "type T struct{}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type I interface{ M() }", "type I interface{ M(int) }", true},
		{"type I interface{ M() }", "type I interface{ M(); n() }", true},
		{"type I interface{ m() }", "type I interface{ m(); N() }", false},
		{"type E int; const A E = 1", "type E int; const A E = 2", true},
		{"const Limit = 1", "const Limit = 2", false},
	} {
		assert.Equal(t, c.breaks, len(without(exported(c.before), exported(c.after))) > 0, "%s -> %s", c.before, c.after)
	}
}
