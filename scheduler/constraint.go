package scheduler

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// remembered bounds each of the matcher's memos, which jobs could otherwise grow without end.
const remembered = 1024

// matcher decides whether a node meets a part's constraints, with Nomad's meaning for each operator.
type matcher struct {
	patterns map[string]*regexp.Regexp
}

// plainOffer is what any node that matches makes to a part without extras.
var plainOffer = new(offer)

// offer returns nil if the node does not match.
func (m *matcher) offer(n *node, part *broker.Part) *offer {
	if part.Selector == "" {
		return plainOffer
	}
	o, known := n.offers[part.Selector]
	if known {
		return o
	}
	if inDatacenters(n.Node, part.Datacenters) &&
		!slices.ContainsFunc(part.Constraints, func(c *state.Constraint) bool { return !m.meets(n.lookup, c) }) {
		if o = plainOffer; part.Extras != nil {
			o = m.offerOf(n.Node, part.Extras)
		}
	}
	if n.offers == nil || len(n.offers) >= remembered {
		n.offers = map[string]*offer{}
	}
	n.offers[part.Selector] = o
	return o
}

func (m *matcher) whyNoMatch(nodes []*node, part *broker.Part) string {
	if !slices.ContainsFunc(nodes, func(n *node) bool { return inDatacenters(n.Node, part.Datacenters) }) {
		return "no node is in datacenter " + strings.Join(part.Datacenters, " or ")
	}
	for _, c := range part.Constraints {
		if !slices.ContainsFunc(nodes, func(n *node) bool { return m.meets(n.lookup, c) }) {
			return "no node meets the constraint " + describeConstraint(c)
		}
	}
	for _, request := range cmp.Or(part.Extras, new(broker.Extras)).Devices {
		has := func(n *node) bool {
			return slices.ContainsFunc(n.Devices, func(d Device) bool { return m.suits(d, request) })
		}
		if slices.ContainsFunc(nodes, has) {
			continue
		}
		why := fmt.Sprintf("no node has a device %q", request.Name)
		for i, c := range request.Constraints {
			why += []string{" with ", " and "}[min(i, 1)] + describeConstraint(c)
		}
		if at := slices.IndexFunc(nodes, func(n *node) bool { return n.DeviceFault() != "" }); at >= 0 {
			why += fmt.Sprintf("; on %s, %s", nodes[at].Name, nodes[at].DeviceFault())
		}
		return why
	}
	return "no node meets all of its constraints and datacenters at once"
}

func describeConstraint(c *state.Constraint) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Left, cmp.Or(c.Operator, "="), c.Right))
}

func inDatacenters(n *Node, patterns []string) bool {
	return n.Datacenter == "" || len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, n.Datacenter) // A malformed pattern can still match as a name.
		return matched || pattern == n.Datacenter
	})
}

// lookup returns what a node or a device has under a name.
type lookup func(name string) (value string, set bool)

// resolve returns a literal as it is, and looks up "${name}".
func resolve(in lookup, target string) (value string, set bool) {
	name, isReference := strings.CutPrefix(target, "${")
	if !isReference {
		return target, true
	}
	return in(strings.TrimSuffix(name, "}"))
}

func (n *Node) lookup(name string) (value string, set bool) {
	switch name {
	case "node.unique.id":
		return n.ID, true
	case "node.unique.name":
		return n.Name, true
	case "node.datacenter":
		return n.Datacenter, true
	case "node.class":
		return n.Class, true
	}
	value, set = n.Attributes[name]
	return value, set
}

func (m *matcher) meets(in lookup, c *state.Constraint) bool {
	left, leftSet := resolve(in, c.Left)
	right, rightSet := resolve(in, c.Right)
	switch c.Operator {
	case "is_set":
		return leftSet
	case "is_not_set":
		return !leftSet
	case "!=", "not":
		return leftSet != rightSet || left != right
	}
	if !leftSet || !rightSet {
		return false
	}
	switch c.Operator {
	case "", "=", "==", "is":
		return left == right
	case "<", "<=", ">", ">=":
		return ordered(c.Operator, compareValues(left, right))
	case "regexp":
		pattern := m.compile(right)
		return pattern != nil && pattern.MatchString(left)
	case "set_contains", "set_contains_all":
		have := members(left)
		return !slices.ContainsFunc(members(right), func(want string) bool { return !slices.Contains(have, want) })
	case "set_contains_any":
		have := members(left)
		return slices.ContainsFunc(members(right), func(want string) bool { return slices.Contains(have, want) })
	case "version":
		return meetsVersion(left, right)
	case "semver":
		return meetsSemver(left, right)
	}
	return false
}

// ordered reports whether the result of a comparison is what an operator asks for.
func ordered(operator string, order int) bool {
	switch {
	case order < 0:
		return operator == "<" || operator == "<=" || operator == "!="
	case order > 0:
		return operator == ">" || operator == ">=" || operator == "!="
	}
	return operator == "" || operator == "=" || operator == "<=" || operator == ">="
}

// compareValues compares as numbers if both are, and otherwise as text.
func compareValues(left, right string) int {
	l, leftErr := strconv.ParseFloat(left, 64)
	r, rightErr := strconv.ParseFloat(right, 64)
	if leftErr != nil || rightErr != nil {
		return strings.Compare(left, right)
	}
	return cmp.Compare(l, r)
}

func (m *matcher) compile(expression string) *regexp.Regexp {
	pattern, known := m.patterns[expression]
	if !known {
		if m.patterns == nil || len(m.patterns) >= remembered {
			m.patterns = map[string]*regexp.Regexp{}
		}
		pattern, _ = regexp.Compile(expression) // Submission refuses a bad one; here it would match nothing.
		m.patterns[expression] = pattern
	}
	return pattern
}

func members(list string) []string {
	items := strings.Split(list, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

func meetsVersion(have, want string) bool {
	v, versionErr := version.NewVersion(have)
	constraints, constraintErr := version.NewConstraint(want)
	return versionErr == nil && constraintErr == nil && constraints.Check(v)
}

// meetsSemver differs from meetsVersion in that a pre-release is simply earlier than its release.
func meetsSemver(have, want string) bool {
	v, err := version.NewSemver(have)
	if err != nil {
		return false
	}
	for _, clause := range members(want) {
		number := strings.TrimLeft(clause, "<>=! ")
		bound, err := version.NewSemver(number)
		if err != nil || !ordered(strings.TrimSpace(strings.TrimSuffix(clause, number)), v.Compare(bound)) {
			return false
		}
	}
	return true
}
