package compat

import (
	"cmp"
	"go/ast"
	"go/types"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// metrics lists those that are emitted under a fixed name, and the labels in use.
func metrics(t *testing.T, code source) (lines []string) {
	emitter := regexp.MustCompile(`^metrics\.(SetGauge|IncrCounter|AddSample|MeasureSince)`)
	kinds := map[string]string{"SetGauge": "gauge", "IncrCounter": "counter", "AddSample": "summary", "MeasureSince": "summary"}
	for dir, call := range nodes[*ast.CallExpr](code, "internal") {
		match := emitter.FindStringSubmatch(types.ExprString(call.Fun))
		if match == nil {
			continue
		}
		if key, ok := cmp.Or(code.values(dir)[types.ExprString(call.Args[0])], call.Args[0]).(*ast.CompositeLit); ok {
			name := "usher"
			for _, part := range key.Elts {
				name += "_" + text(part)
			}
			lines = append(lines, name+" is a "+kinds[match[1]])
		}
	}
	// A name that is put together in some other way must not escape the list.
	for _, row := range regexp.MustCompile("(?m)^\\| `(usher_[a-z_]+)`").FindAllStringSubmatch(read(t, root, "website/content/reference/metrics.md"), -1) {
		require.Contains(t, strings.Fields(strings.Join(lines, " ")), row[1], "the manual lists a metric that no call names")
	}
	for _, list := range nodes[*ast.CompositeLit](code, "internal") {
		if list.Type != nil && strings.HasSuffix(types.ExprString(list.Type), "metrics.Label") {
			for node := range ast.Preorder(list) {
				if field, ok := node.(*ast.KeyValueExpr); ok && types.ExprString(field.Key) == "Name" {
					lines = append(lines, text(field.Value)+" is a label")
				}
			}
		}
	}
	return lines
}
