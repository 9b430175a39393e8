package httpapi_test

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi"
)

var updateOpenAPI = flag.Bool("update-openapi", false, "rewrite the OpenAPI file's schemas from the Go types")

const (
	openAPIFile   = "../../website/static/openapi.yaml"
	generatedMark = "    # \"make generate-openapi\" writes the rest from the Go types.\n"
)

// wireTypes are those that the OpenAPI file's paths refer to. The types of their fields follow.
var wireTypes = append([]any{
	api.ApplyRequest{}, api.ApplyResult{}, api.BootstrapRequest{}, api.DispatchBatch{}, api.DispatchBatchResult{},
	api.Explanation{}, api.JobChange{}, api.JobResult{}, api.LogFrame{},
	api.PriorityRequest{}, api.Queue{}, api.QueueJob{}, api.Record{}, api.ServerPlugins{}, api.StopRequest{}, api.StopResult{},
	api.LiveAllocation{}, api.Overview{}, api.Preview{}, api.QueueNode{}, api.ShareHistory{},
	api.JobUpdate{}, api.Outcomes{}, api.RetryResult{}, api.StopIndicesRequest{}, api.StopIndicesResult{},
	api.BudgetGrant{}, api.DrainRequest{}, api.UsageRow{},
	api.Caller{}, api.Followers{}, api.Run{}, api.Tenant{}, api.Token{}, api.TokenRequest{},
	nomad.AgentHealthResponse{}, nomad.AgentSelf{}, nomad.Allocation{}, nomad.AllocationListStub{}, nomad.AllocResourceUsage{},
	nomad.Evaluation{}, nomad.Job{}, nomad.JobDeregisterResponse{}, nomad.JobDispatchRequest{}, nomad.JobPlanResponse{},
	nomad.JobRegisterResponse{}, nomad.JobsParseRequest{}, nomad.JobSummary{}, nomad.JobValidateResponse{}, nomad.MetricsSummary{},
	nomad.Namespace{}, nomad.Node{}, nomad.NodeListStub{}, nomad.NodePool{}, nomad.RaftConfiguration{}, nomad.ServerMembers{},
}, httpapi.OwnWireTypes...)

func TestOpenAPISchemasAreCurrent(t *testing.T) {
	committed := string(must(os.ReadFile(openAPIFile)))
	written, _, found := strings.Cut(committed, generatedMark)
	require.True(t, found)

	s := schemas{text: map[string]string{}, comments: apiComments()}
	for _, value := range wireTypes {
		s.component(reflect.TypeOf(value))
	}
	current := written + generatedMark
	for _, name := range slices.Sorted(maps.Keys(s.text)) {
		current += s.text[name]
	}
	if *updateOpenAPI {
		require.NoError(t, os.WriteFile(openAPIFile, []byte(current), 0o644))
		return
	}
	require.True(t, current == committed, "a type that goes over the wire has changed: run `make generate-openapi`")
}

// schemas describes Go types as encoding/json writes them. kin-openapi's own
// generator does not allow for the null of an empty slice or map.
type schemas struct {
	text map[string]string
	// comments are by "Type" and by "Type.Field".
	comments map[string]string
}

// component adds a struct's schema, and returns a reference to it.
func (s schemas) component(t reflect.Type) string {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if t.PkgPath() == reflect.TypeFor[nomad.Job]().PkgPath() {
		name = "nomad." + name
	}
	if _, known := s.text[name]; !known {
		s.text[name] = "" // A type may hold itself.
		text := fmt.Sprintf("    %s:\n      type: object\n", name)
		if comment := s.comments[name]; comment != "" {
			text += fmt.Sprintf("      description: %q\n", comment)
		}
		if properties := s.properties(t); properties != "" {
			text += "      properties:\n" + properties
		}
		s.text[name] = text
	}
	return fmt.Sprintf(`$ref: "#/components/schemas/%s"`, name)
}

func (s schemas) properties(t reflect.Type) (text string) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		owner := t
		if depth := len(field.Index); depth > 1 {
			owner = t.FieldByIndex(field.Index[:depth-1]).Type
		}
		schema := s.of(field.Type)
		if t == reflect.TypeFor[nomad.NodePool]() && field.Name == "NodeIdentityTTL" {
			schema = "type: string" // Its MarshalJSON spells the duration out.
		}
		if comment := s.comments[owner.Name()+"."+field.Name]; comment != "" && owner.PkgPath() == reflect.TypeFor[api.Queue]().PkgPath() {
			schema = fmt.Sprintf("%s, description: %q", extensible(schema), comment)
		}
		text += fmt.Sprintf("        %s: {%s}\n", cmp.Or(name, field.Name), schema)
	}
	return text
}

// extensible lets a schema take more keys, which a reference does not.
func extensible(schema string) string {
	if strings.HasPrefix(schema, "$ref") {
		return "allOf: [{" + schema + "}]"
	}
	return schema
}

func (s schemas) of(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[time.Time]():
		return "type: string, format: date-time"
	case reflect.TypeFor[time.Duration]():
		return "type: integer, format: int64, x-unit: nanoseconds"
	case reflect.TypeFor[[]byte]():
		return "type: string, format: byte, nullable: true"
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Struct:
		return s.component(t)
	case t.Kind() == reflect.Pointer:
		return extensible(s.of(t.Elem())) + ", nullable: true"
	case t.Kind() == reflect.Slice:
		return "type: array, nullable: true, items: {" + s.of(t.Elem()) + "}"
	case t.Kind() == reflect.Map:
		return "type: object, nullable: true, additionalProperties: {" + s.of(t.Elem()) + "}"
	case t.Kind() == reflect.Interface:
		return "nullable: true"
	case t.Kind() == reflect.String:
		return "type: string"
	case t.Kind() == reflect.Bool:
		return "type: boolean"
	case zero.CanInt():
		return "type: integer, format: int64"
	case zero.CanUint():
		return "type: integer, format: int64, minimum: 0"
	case zero.CanFloat():
		return "type: number"
	}
	panic("JSON has no form for " + t.String())
}

// apiComments returns what package api says of its structs and their fields.
func apiComments() map[string]string {
	comments := map[string]string{}
	for _, path := range must(filepath.Glob("../../api/*.go")) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)).Decls {
			group, ok := declaration.(*ast.GenDecl)
			if !ok || group.Tok != token.TYPE {
				continue
			}
			spec := group.Specs[0].(*ast.TypeSpec)
			comments[spec.Name.Name] = strings.Join(strings.Fields(group.Doc.Text()), " ")
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						comments[spec.Name.Name+"."+name.Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
					}
				}
			}
		}
	}
	return comments
}
