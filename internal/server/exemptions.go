package server

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const openShiftConfigGroup = "config.openshift.io"

// exemptNamespaces adds usher's own, when it runs there, and OpenShift's. Elsewhere anybody who may
// create a namespace could choose such a name.
func (m *member) exemptNamespaces() []string {
	exempt := slices.Clone(m.Exclusions.Namespaces)
	if m.WebhookURL == "" {
		exempt = append(exempt, m.Namespace)
	}
	if m.onOpenShift() {
		exempt = append(exempt, "openshift", "openshift-*")
	}
	slices.Sort(exempt)
	return slices.Compact(exempt)
}

func (m *member) onOpenShift() bool {
	_, err := m.catalog.Load().Resolve(schema.GroupVersionKind{Group: openShiftConfigGroup, Kind: "ClusterVersion"})
	return err == nil
}

// exemptGroups are those that the API server can leave out by itself. A "!" entry needs usher to decide.
func (m *member) exemptGroups() []string {
	e := m.Exclusions
	if slices.ContainsFunc(slices.Concat(e.Users, e.Groups, e.Roles, e.ClusterRoles), func(entry string) bool { return strings.HasPrefix(entry, "!") }) {
		return nil
	}
	return e.Groups
}
