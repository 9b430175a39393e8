package filter

import (
	"slices"

	"github.com/hashicorp/go-bexpr/grammar"
)

// MayPass is false if no row that answers to these values in a column can pass, whatever else it holds.
func (f *Filter[Row]) MayPass(column string, values ...string) bool {
	known := map[string]bool{}
	for _, t := range f.tests {
		if t.column == column && t.of != nil {
			known[t.name] = slices.ContainsFunc(values, t.meetsText) != t.negated
		}
	}
	expression, _ := grammar.Parse("", []byte(f.rest), grammar.MaxExpressions(MaxSteps)) // New has parsed it.
	return mayBe(true, expression, known)
}

func mayBe(result bool, expression any, known map[string]bool) bool {
	switch node := expression.(type) {
	case *grammar.UnaryExpression:
		return mayBe(!result, node.Operand, known)
	case *grammar.BinaryExpression:
		if takesBoth := result == (node.Operator == grammar.BinaryOpAnd); takesBoth {
			return mayBe(result, node.Left, known) && mayBe(result, node.Right, known)
		}
		return mayBe(result, node.Left, known) || mayBe(result, node.Right, known)
	case *grammar.MatchExpression:
		value, isKnown := known[node.Selector.String()]
		return !isKnown || node.Operator != grammar.MatchEqual || node.Value.Raw != "true" || value == result
	}
	return true
}
