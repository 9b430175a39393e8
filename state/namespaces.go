package state

import (
	"iter"
	"regexp"
)

// DefaultNamespace always exists.
const DefaultNamespace = "default"

var namespaceName = regexp.MustCompile(`^[a-zA-Z0-9-]{1,128}$`)

var namespaces = table[Namespace]{
	name: "namespaces",
	key:  func(n *Namespace) []byte { return key(n.Name) },
}

// Namespace returns the namespace of that name, or nil.
func (v *View) Namespace(name string) *Namespace { return namespaces.get(v.txn, key(name)) }

// Namespaces yields all namespaces, by name.
func (v *View) Namespaces() iter.Seq[*Namespace] { return namespaces.all(v.txn) }

func (c *Command_ApplyNamespace) apply(tx *transaction) (*Result, error) {
	namespace := copyOf(c.ApplyNamespace.Namespace)
	if !namespaceName.MatchString(namespace.Name) {
		return nil, refuse(ErrInvalid, "namespace name %q must be 1 to 128 letters, digits or hyphens", namespace.Name)
	}
	namespace.CreateIndex, namespace.ModifyIndex = tx.header.Index, tx.header.Index
	if old := tx.Namespace(namespace.Name); old != nil {
		namespace.CreateIndex = old.CreateIndex
	}
	namespaces.put(tx.txn, namespace)
	tx.header.NamespacesIndex = tx.header.Index
	return &Result{}, nil
}

func (c *Command_DeleteNamespace) apply(tx *transaction) (*Result, error) {
	name := c.DeleteNamespace.Name
	if name == DefaultNamespace {
		return nil, refuse(ErrInvalid, "the default namespace cannot be deleted: name another")
	}
	namespace := tx.Namespace(name)
	if namespace == nil {
		return nil, refuse(ErrNotFound, "namespace %q not found: \"usher namespace list\" shows them all", name)
	}
	for job := range tx.Jobs(name, "", JobID{}) {
		if !job.Finished() {
			return nil, refuse(ErrConflict, "namespace %q has unfinished jobs, such as %q: stop them first", name, job.Id)
		}
	}
	namespaces.remove(tx.txn, namespace)
	tx.header.NamespacesIndex = tx.header.Index
	return &Result{}, nil
}
