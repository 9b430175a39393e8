package httpapi

import (
	"cmp"
	"reflect"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/state"
)

// maxNamespaceText bounds a namespace's description and meta together.
const maxNamespaceText = 16 << 10

func namespace(row *state.Namespace) *nomad.Namespace {
	return &nomad.Namespace{Name: row.Name, Description: row.Description, Meta: state.Map(row.Meta), CreateIndex: row.CreateIndex, ModifyIndex: row.ModifyIndex}
}

func listNamespaces(r *request) (any, error) {
	view, err := r.read(watchNamespaces)
	if err != nil {
		return nil, err
	}
	return listing[*state.Namespace]{
		rows: view.Namespaces(),
		keep: func(row *state.Namespace) bool {
			return r.caller().HasNamespace(row.Name) && strings.HasPrefix(row.Name, r.param("prefix")) && row.Name >= r.param("next_token")
		},
		token: (*state.Namespace).GetName,
		entry: func(row *state.Namespace) any { return namespace(row) },
	}.page(r)
}

func readNamespace(r *request) (any, error) {
	view, err := r.read(watchNamespaces)
	if err != nil {
		return nil, err
	}
	if err := r.caller().CheckNamespace(r.name); err != nil {
		return nil, err
	}
	row := view.Namespace(r.name)
	if row == nil {
		return nil, notFound("namespace %.128q not found: \"usher namespace list\" shows them all", r.name)
	}
	return namespace(row), nil
}

func (q *queueAdmin) applyNamespace(r *request) (any, error) {
	var body nomad.Namespace
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.Name = cmp.Or(body.Name, r.name); r.name != "" && body.Name != r.name {
		return nil, invalid("the path names namespace %q, but the body names %q: give the same name in both", r.name, body.Name)
	}
	r.entry.Namespace = body.Name
	row := &state.Namespace{Name: body.Name, Description: body.Description, Meta: state.Pairs(body.Meta)}
	if row.SizeVT() > maxNamespaceText {
		return nil, invalid("the namespace's description and meta are over the limit of %d KiB: shorten them", maxNamespaceText>>10)
	}
	// The rest are restrictions. To drop one in silence would leave its author believing in it.
	fields := reflect.ValueOf(body)
	for _, name := range []string{"Quota", "Capabilities", "NodePoolConfiguration", "VaultConfiguration", "ConsulConfiguration"} {
		if field := reflect.Indirect(fields.FieldByName(name)); field.IsValid() && !field.IsZero() {
			return nil, invalid("usher's namespaces have no %s, only a description and meta: set a tenant's limits in the queue's config", name)
		}
	}
	_, err := r.commit(q.server, &state.Command{Action: &state.Command_ApplyNamespace{ApplyNamespace: &state.ApplyNamespace{Namespace: row}}})
	return nil, err
}

func (q *queueAdmin) deleteNamespace(r *request) (any, error) {
	_, err := r.commit(q.server, &state.Command{Action: &state.Command_DeleteNamespace{DeleteNamespace: &state.DeleteNamespace{Name: r.name}}})
	return nil, err
}
