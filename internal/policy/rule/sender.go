package rule

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/value"
)

// NeedsSender reports whether a rule looks at who sent a request, which no stored object tells.
func (p *Policy) NeedsSender(name string) bool {
	source := p.SourceOf(name)
	if p.Family != Classic {
		return mentions(source, "request.userInfo", "authorizer.")
	}
	return namesSenders(source.Get("match")) || namesSenders(source.Get("exclude")) ||
		mentions(value.List(source, p.Document.At("spec", "webhookConfiguration")),
			"request.userInfo", "request.roles", "request.clusterRoles", "serviceAccountName", "serviceAccountNamespace")
}

// NeedsOldObject reports whether a rule may compare an object with what it was before.
func (p *Policy) NeedsOldObject(name string) bool {
	return mentions(value.List(p.SourceOf(name), p.Document.At("spec", "webhookConfiguration")), "oldObject", "request.oldObject")
}

// SourceOf is a classic rule as it was written, and for the other families the policy's spec.
func (p *Policy) SourceOf(name string) *value.Value {
	spec := p.Document.Get("spec")
	for _, one := range spec.Get("rules").Items() {
		if one.Get("name").Text() == name {
			return one
		}
	}
	return spec
}

func namesSenders(block *value.Value) bool {
	return slices.ContainsFunc(slices.Concat([]*value.Value{block}, block.Get("any").Items(), block.Get("all").Items()), func(filter *value.Value) bool {
		return filter.Get("subjects").Len()+filter.Get("roles").Len()+filter.Get("clusterRoles").Len() > 0
	})
}

// mentions reports whether any string starts a path with one of the names.
func mentions(node *value.Value, names ...string) bool {
	for _, name := range names {
		for before, after, found := strings.Cut(node.Text(), name); found; before, after, found = strings.Cut(after, name) {
			isKey := strings.HasPrefix(strings.TrimLeft(after, `"'`), ":")
			if !isKey && !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "/") && !strings.HasSuffix(before, "?") {
				return true
			}
		}
	}
	return slices.ContainsFunc(node.Items(), func(item *value.Value) bool { return mentions(item, names...) }) ||
		slices.ContainsFunc(node.Fields(), func(field value.Field) bool { return mentions(field.Value, names...) })
}
