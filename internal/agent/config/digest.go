package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// Digest identifies what a queue means. Files, lines, comments, layout and the
// order of attributes do not change it.
func Digest(q *state.QueueConfig) string {
	q = clone(q)
	q.Allocator = canonical(q.Allocator)
	if q.TimeZone != nil { // Servers may know different rules for it.
		q.TimeZone = &state.TimeZone{Name: q.TimeZone.Name}
	}
	for _, weight := range q.Weights {
		weight.Plugin = canonical(weight.Plugin)
	}
	encoded, _ := q.MarshalVT() // It writes to memory, and checks nothing.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}

// SamePlugin reports whether two blocks name the same plugin with the same settings.
func SamePlugin(a, b *state.Plugin) bool { return proto.Equal(canonical(a), canonical(b)) }

// Sets reports whether a plugin's block has an attribute.
func Sets(plugin *state.Plugin, attribute string) bool {
	file := openBody(plugin)
	return file != nil && file.body.Attributes[attribute] != nil
}

func openBody(plugin *state.Plugin) *section {
	return open("", []byte("\n"+plugin.Body+"\n"), new(hcltext.Faults))
}

func clone(q *state.QueueConfig) *state.QueueConfig { return proto.CloneOf(q) }

func canonical(plugin *state.Plugin) *state.Plugin {
	if plugin == nil {
		return nil
	}
	file := openBody(plugin)
	if file == nil {
		return &state.Plugin{Name: plugin.Name, Body: plugin.Body}
	}
	var out strings.Builder
	writeCanonical(&out, file.body, file.text)
	return &state.Plugin{Name: plugin.Name, Body: out.String()}
}

func writeCanonical(out *strings.Builder, body *hclsyntax.Body, text []byte) {
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		expr := body.Attributes[name].Expr
		// What cannot be evaluated, the plugin will refuse; until then its words stand for it.
		meaning := strings.Join(strings.Fields(string(expr.Range().SliceBytes(text))), "")
		if value, diagnostics := expr.Value(nil); !diagnostics.HasErrors() {
			if encoded, err := ctyjson.Marshal(value, value.Type()); err == nil {
				meaning = string(encoded)
			}
		}
		fmt.Fprintf(out, "%s=%q;", name, meaning)
	}
	for _, block := range body.Blocks {
		fmt.Fprintf(out, "%s%q{", block.Type, block.Labels)
		writeCanonical(out, block.Body, text)
		out.WriteString("}")
	}
}
