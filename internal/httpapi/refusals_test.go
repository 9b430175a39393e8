package httpapi_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// nextStep finds a rule to meet, a command to run, or a clause that starts with an order.
var nextStep = regexp.MustCompile(`must (be|add)|"usher |(^|[:;,.] )(add|ask|cancel|change|check|choose|delete|finish|give|have|leave|name|pass|pause|pick|purge|put|` +
	`release|remove|retry|revoke|run|say|scale|send|set|shorten|slow|start|stop|submit|take|try|update|upgrade|use|wait|write) `)

// withoutNextStep holds the starts of the refusals that need none.
var withoutNextStep = []string{
	// These pass on another error.
	"%v", "%s", "queue %q not found: %s", "job %q picks its queue", "the token's %s", "the drain's node or reason %v", "usher does not serve",
	// The fault is in a request that was written by hand, and these point at it.
	"cannot read the request's body", "%.200s takes %s", "usher has no route", "the path names job %q",
	// The command line has a better next step for these, as it has for Nomad's words on a check index and a filter.
	"Permission denied: ", "Enforcing job modify index", "job %q not found in namespace", "job %q %v",
	// No request can cause these.
	"the request holds no job", "job %q has no spec", "job ID %q is empty", "ID %q does not start", "a queue needs a name", "a token needs an ID", "log entry",
}

// The command line prints a refusal as it comes, and so do Nomad's and the dashboard.
func TestRefusalsSayWhatToDo(t *testing.T) {
	count := 0
	for _, dir := range []string{".", "../leader", "../cluster", "../../state"} {
		for _, file := range must(filepath.Glob(dir + "/*.go")) {
			if strings.HasSuffix(file, "_test.go") || strings.HasSuffix(file, ".pb.go") {
				continue
			}
			ast.Inspect(must(parser.ParseFile(token.NewFileSet(), file, nil, 0)), func(node ast.Node) bool {
				if text := refusalText(node); text != "" {
					count++
					excused := slices.ContainsFunc(withoutNextStep, func(start string) bool { return strings.HasPrefix(text, start) })
					assert.True(t, excused || nextStep.MatchString(text), "%s: %s", file, text)
				}
				return true
			})
		}
	}
	require.Greater(t, count, 100, "the functions that refuse may have been renamed")
}

// refusalText joins the strings in a node that makes a refusal. For any other node it is empty.
func refusalText(node ast.Node) (text string) {
	var maker ast.Expr
	switch node := node.(type) {
	case *ast.CallExpr:
		maker = node.Fun
	case *ast.CompositeLit:
		maker = node.Type
	}
	if name, ok := maker.(*ast.Ident); !ok || !slices.Contains([]string{"refuse", "Refuse", "invalid", "notFound", "overloaded", "kindError"}, name.Name) {
		return ""
	}
	for part := range ast.Preorder(node) {
		if literal, ok := part.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text += must(strconv.Unquote(literal.Value))
		} else if selector, ok := part.(*ast.SelectorExpr); ok && types.ExprString(selector.X) == "message" {
			text += stateMessages()[selector.Sel.Name]
		}
	}
	return text
}

var stateMessages = sync.OnceValue(func() map[string]string {
	texts := map[string]string{}
	for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), "../../state/message/message.go", nil, 0))) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			texts[spec.Names[0].Name] = must(strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value))
		}
	}
	return texts
})
