package match

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lang/glob"
	"github.com/usher/usher/internal/value"
)

// Clue is something that a request shows at a glance: its namespace, its name, or a label of its
// object or namespace. A matcher that needs one of a few clues can be looked up by them, and is
// never tried on other requests.
type Clue struct {
	kind        clueKind
	ofNamespace bool
	key, text   string
}

// IsOfNamespace reports whether only NamespaceCluesOf gives the clue.
func (c Clue) IsOfNamespace() bool { return c.ofNamespace }

type clueKind uint8

const (
	inNamespace clueKind = iota
	named
	labelled   // with this key and text
	labelledBy // with this key
	undecided  // there is no namespace to read, so each matcher must speak for itself
)

// CluesOf lists all that any matcher may look for in the request itself, and may repeat some.
func CluesOf(request *kube.Request) iter.Seq[Clue] {
	return func(yield func(Clue) bool) {
		name, namespace := nameAndNamespace(request)
		_ = yield(Clue{kind: inNamespace, text: namespace}) && yield(Clue{kind: named, text: name}) &&
			yieldLabels(request.Object, false, yield) && yieldLabels(request.OldObject, false, yield)
	}
}

// NamespaceCluesOf lists the rest, which take a lookup.
func NamespaceCluesOf(request *kube.Request) iter.Seq[Clue] {
	return func(yield func(Clue) bool) {
		if request.Namespace != "" && !request.IsNamespace() {
			if namespace, err := request.NamespaceObject(); err == nil {
				_ = yield(Clue{labelled, true, corev1.LabelMetadataName, request.Namespace}) &&
					yield(Clue{labelledBy, true, corev1.LabelMetadataName, ""}) && yieldLabels(namespace, true, yield)
				return
			}
		}
		yield(Clue{kind: undecided, ofNamespace: true})
	}
}

func yieldLabels(object *value.Value, ofNamespace bool, yield func(Clue) bool) bool {
	for _, label := range kube.LabelsOf(object).Map.Fields() {
		if !yield(Clue{labelled, ofNamespace, label.Key, label.Value.Text()}) || !yield(Clue{labelledBy, ofNamespace, label.Key, ""}) {
			return false
		}
	}
	return true
}

// Clues lists clues of which a request shows at least one, unless it is sure not to match. It is nil
// when there is no such list.
func (b *Block) Clues() []Clue {
	var clues []Clue
	for _, one := range b.filters {
		if b.needAll && one.clues != nil || !b.needAll && one.clues == nil {
			return one.clues
		}
		clues = append(clues, one.clues...)
	}
	return clues
}

// Clues is as Block.Clues.
func (c *Constraints) Clues() []Clue {
	if c == nil || c.objects == nil || c.namespaces == nil {
		return nil
	}
	if clues := labelClues(c.objects); clues != nil {
		return clues
	}
	return namespaceClues(c.namespaces)
}

// filterClues takes the criterion that is likeliest to be rare.
func filterClues(names, namespaces []string, selector, namespaceSelector *Selector) []Clue {
	clues := literalClues(named, names)
	if clues == nil {
		clues = literalClues(inNamespace, namespaces)
	}
	if clues == nil && selector != nil {
		clues = labelClues(selector.exact)
	}
	if clues == nil && namespaceSelector != nil {
		clues = namespaceClues(namespaceSelector.exact)
	}
	return clues
}

func namespaceClues(selector labels.Selector) []Clue {
	clues := labelClues(selector)
	if clues == nil {
		return nil
	}
	for i := range clues {
		clues[i].ofNamespace = true
	}
	return append(clues, Clue{kind: undecided, ofNamespace: true})
}

func literalClues(kind clueKind, patterns []string) (clues []Clue) {
	if slices.ContainsFunc(patterns, glob.HasWildcard) {
		return nil
	}
	for _, text := range patterns {
		clues = append(clues, Clue{kind: kind, text: text})
	}
	return clues
}

func labelClues(selector labels.Selector) (clues []Clue) {
	requirements, _ := selector.Requirements()
	for _, required := range requirements {
		switch required.Operator() {
		case selection.Equals, selection.In:
			clues = nil
			for _, text := range required.ValuesUnsorted() {
				clues = append(clues, Clue{kind: labelled, key: required.Key(), text: text})
			}
			return clues
		case selection.Exists:
			clues = []Clue{{kind: labelledBy, key: required.Key()}}
		default: // an object without labels meets the others
		}
	}
	return clues
}
