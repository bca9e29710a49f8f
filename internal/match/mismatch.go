package match

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube"
)

// Mismatch names the criteria that keep a block from matching a request, for a trace.
func (b *Block) Mismatch(request *kube.Request) string {
	var criteria []string
	for _, one := range b.filters {
		if criterion := one.unmet(request); criterion != "" && !slices.Contains(criteria, criterion) {
			criteria = append(criteria, criterion)
		}
	}
	return strings.Join(criteria, ", ")
}

// unmet adds the criteria one by one, so that it cannot disagree with matches. It is "" for a match.
func (f *filter) unmet(request *kube.Request) string {
	partial := filter{Options: f.Options, describesObjects: true}
	for _, criterion := range []struct {
		name string
		add  func()
	}{
		{"kinds", func() { partial.kinds = f.kinds }},
		{"operations", func() { partial.operations = f.operations }},
		{"names", func() { partial.names = f.names }},
		{"namespaces", func() { partial.namespaces = f.namespaces }},
		{"annotations", func() { partial.annotations = f.annotations }},
		{"selector", func() { partial.selector = f.selector }},
		{"namespaceSelector", func() { partial.namespaceSelector = f.namespaceSelector }},
		{"subjects, roles and clusterRoles", func() { partial = *f }},
	} {
		criterion.add()
		if matches, _ := partial.matches(request); !matches {
			return criterion.name
		}
	}
	return ""
}
