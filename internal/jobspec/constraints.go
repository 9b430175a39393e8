package jobspec

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
)

const maxOperandBytes = 4096

var (
	operators = []string{
		"=", "==", "is", "!=", "not", "<", "<=", ">", ">=", "regexp", "version", "semver",
		"set_contains", "set_contains_all", "set_contains_any", "is_set", "is_not_set",
	}
	nodeTargets = []string{"${node.unique.id}", "${node.unique.name}", "${node.datacenter}", "${node.class}", "${node.pool}"}
)

func (c *checker) placement(owner any, constraints []*nomad.Constraint, affinities []*nomad.Affinity, spreads []*nomad.Spread) {
	const ignored = "has no effect here: usher picks a node by fit and constraints alone"
	if len(affinities) > 0 {
		c.warn(owner, "affinity", ignored)
	}
	if len(spreads) > 0 {
		c.warn(owner, "spread", ignored)
	}
	if len(constraints) > maxConstraints {
		c.failf(owner, "constraint", "there are more than %d", maxConstraints)
		return
	}
	for _, constraint := range constraints {
		if !isVoid(constraint) {
			c.constraint(constraint, c.nodeTarget)
			c.need(constraint, "constraint", needsNodes, "")
		}
	}
}

func isVoid(k *nomad.Constraint) bool { return k.Operand == "distinct_hosts" && k.RTarget == "false" }

func (c *checker) constraint(k *nomad.Constraint, target func(k *nomad.Constraint, field, text string)) {
	switch {
	case k.Operand == "distinct_hosts" || k.Operand == "distinct_property":
		c.failf(k, "constraint", "usher does not support %s: remove it, or ask for more than half of a node's cpu or memory", k.Operand)
		return
	case len(k.LTarget)+len(k.RTarget) > maxOperandBytes:
		c.failf(k, "constraint", "attribute and value are longer than %d bytes", maxOperandBytes)
		return
	}
	c.oneOf(k, "operator", k.Operand, operators...)
	c.refuse(k, "attribute", k.LTarget == "", `a constraint needs one, such as "${node.class}"`)
	target(k, "attribute", k.LTarget)
	target(k, "value", k.RTarget)
	switch unary := strings.HasPrefix(k.Operand, "is_"); {
	case unary:
		c.refuse(k, "value", k.RTarget != "", k.Operand+" takes none")
	case k.RTarget == "":
		c.failf(k, "value", "a constraint needs one; to ask only that the attribute exists, write operator = \"is_set\"")
	case strings.HasPrefix(k.RTarget, "${"):
	case k.Operand == "regexp":
		_, err := syntax.Parse(k.RTarget, syntax.Perl) // Compiling would cost far more, and find nothing else.
		c.must(k, "value", err)
	case k.Operand == "version" || k.Operand == "semver":
		if _, err := version.NewConstraint(k.RTarget); err != nil {
			c.failf(k, "value", `%q is not a range of versions such as ">= 1.2, < 2"`, k.RTarget)
		}
	}
}

// nodeTarget refuses a reference that no node could answer, which would leave the job waiting for ever.
func (c *checker) nodeTarget(k *nomad.Constraint, field, text string) {
	known := strings.HasPrefix(text, "${attr.") || strings.HasPrefix(text, "${meta.") || slices.Contains(nodeTargets, text)
	if strings.HasPrefix(text, "${") && !known {
		c.failf(k, field, "%q is not ${attr.NAME}, ${meta.NAME} or one of %s%s", text, strings.Join(nodeTargets, ", "), hcltext.Suggest(text, nodeTargets))
	}
}
