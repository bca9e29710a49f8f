package kube

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// IsOtherData tells a document such as package.json, which no cluster would accept, from an object
// with a mistake in it.
func IsOtherData(document *value.Value) bool {
	return document.Get("kind") == nil && !slices.ContainsFunc(document.Keys(), func(key string) bool {
		_, near := diag.Nearest(key, []string{"apiVersion", "kind"})
		return near
	})
}

// CheckObject gives a document's kind. It refuses a slip in a built-in one, which no policy would
// match, so that the run would pass.
func CheckObject(document *value.Value) (kind schema.GroupVersionKind, err error) {
	if document.Kind() != value.KindMap {
		return kind, diag.Errorf(document.Position(), "expected a Kubernetes object, found %s", document.Kind())
	}
	for _, key := range [...]string{"kind", "apiVersion"} {
		if document.Get(key).Text() != "" {
			continue
		}
		fault := diag.Errorf(document.Position(), "not a Kubernetes object: it has no %s", key)
		if near, found := diag.Nearest(key, document.Keys()); found && near != key {
			fault.Hint = fmt.Sprintf("is %q misspelt?", near)
		}
		return kind, fault
	}
	kind = KindOf(document)
	if meant, misspelt := misspeltKind(kind); misspelt {
		return kind, diag.Errorf(document.Get("kind").Position(), "there is no kind %q in %s", kind.Kind, kind.GroupVersion()).
			WithHint(fmt.Sprintf("did you mean %q?", meant))
	}
	if strings.ContainsFunc(kind.Kind, func(r rune) bool { return r > unicode.MaxASCII }) {
		return kind, diag.Errorf(document.Get("kind").Position(), "there is no kind %+q", kind.Kind).WithHint("a kind has only ASCII letters and digits")
	}
	return kind, nil
}

// misspeltKind finds the built-in kind that an unknown one of the same group differs from only in
// letter case, a plural, stray punctuation or one typo.
func misspeltKind(kind schema.GroupVersionKind) (meant string, misspelt bool) {
	if _, known := builtInByKind()[kind.GroupKind()]; known {
		return "", false
	}
	word := strings.Trim(kind.Kind, " .,;:")
	var siblings []string
	for _, known := range builtIn() {
		if known.Group != kind.Group {
			continue
		}
		if word == known.Kind || strings.EqualFold(word, known.Plural) {
			return known.Kind, true
		}
		siblings = append(siblings, known.Kind)
	}
	return diag.OneTypoFrom(word, siblings)
}
