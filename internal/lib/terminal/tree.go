package terminal

// Tree draws branches before the labels of n rows, in which each parent comes before its children.
// A row whose parent is not among them stands at the left. One with no key has no children.
func Tree(n int, row func(i int) (key, parent, label string)) []string {
	lastChild := map[string]int{}
	for i := range n {
		_, parent, _ := row(i)
		lastChild[parent] = i
	}
	lines, indents := make([]string, n), map[string]string{}
	for i := range n {
		key, parent, label := row(i)
		indent, isChild := indents[parent]
		switch {
		case !isChild:
			lines[i] = label
		case lastChild[parent] == i:
			lines[i], indent = indent+"└─ "+label, indent+"   "
		default:
			lines[i], indent = indent+"├─ "+label, indent+"│  "
		}
		if key != "" {
			indents[key] = indent
		}
	}
	return lines
}
