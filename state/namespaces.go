package state

import (
	"iter"
	"regexp"

	"github.com/usher/usher/state/message"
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
		return nil, Refuse(ErrInvalid, message.BadNamespaceName, namespace.Name)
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
		return nil, Refuse(ErrInvalid, message.DefaultNamespaceStays)
	}
	namespace := tx.Namespace(name)
	if namespace == nil {
		return nil, Refuse(ErrNotFound, message.NoSuchNamespace, name)
	}
	for job := range tx.UnfinishedJobs(name, "") {
		return nil, Refuse(ErrConflict, message.NamespaceInUse, name, job.Id)
	}
	namespaces.remove(tx.txn, namespace)
	tx.header.NamespacesIndex = tx.header.Index
	return &Result{}, nil
}
