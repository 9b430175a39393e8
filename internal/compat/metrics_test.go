package compat

import (
	"go/ast"
	"go/types"
	"regexp"
	"strings"
	"testing"
)

// metrics lists those that are emitted under a fixed name, and the labels in use.
func metrics(_ *testing.T, code source) (lines []string) {
	emitter := regexp.MustCompile(`^metrics\.(SetGauge|IncrCounter|AddSample|MeasureSince)`)
	kinds := map[string]string{"SetGauge": "gauge", "IncrCounter": "counter", "AddSample": "summary", "MeasureSince": "summary"}
	for _, call := range nodes[*ast.CallExpr](code, "internal") {
		match := emitter.FindStringSubmatch(types.ExprString(call.Fun))
		if match == nil {
			continue
		}
		if key, ok := call.Args[0].(*ast.CompositeLit); ok {
			name := "usher"
			for _, part := range key.Elts {
				name += "_" + text(part)
			}
			lines = append(lines, name+" is a "+kinds[match[1]])
		}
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
