package match

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lang/glob"
	"github.com/usher/usher/internal/value"
)

// Clue is something that a request shows at a glance: its namespace, its name or a label. A matcher
// that needs one of a few clues can be looked up by them, and is never tried on other requests.
type Clue struct {
	kind      clueKind
	key, text string
}

type clueKind uint8

const (
	inNamespace clueKind = iota
	named
	labelled   // with this key and text
	labelledBy // with this key
)

// CluesOf lists all that any matcher may look for in a request, and may repeat some.
func CluesOf(request *kube.Request) iter.Seq[Clue] {
	return func(yield func(Clue) bool) {
		name, namespace := nameAndNamespace(request)
		if !yield(Clue{kind: inNamespace, text: namespace}) || !yield(Clue{kind: named, text: name}) {
			return
		}
		for _, object := range [...]*value.Value{request.Object, request.OldObject} {
			for _, label := range kube.LabelsOf(object).Map.Fields() {
				if !yield(Clue{labelled, label.Key, label.Value.Text()}) || !yield(Clue{kind: labelledBy, key: label.Key}) {
					return
				}
			}
		}
	}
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
	if c == nil || c.objects == nil {
		return nil
	}
	return labelClues(c.objects)
}

// filterClues takes the criterion that is likeliest to be rare.
func filterClues(names, namespaces []string, selector *Selector) []Clue {
	if clues := literalClues(named, names); clues != nil {
		return clues
	}
	if clues := literalClues(inNamespace, namespaces); clues != nil || selector == nil {
		return clues
	}
	return labelClues(selector.exact)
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
				clues = append(clues, Clue{labelled, required.Key(), text})
			}
			return clues
		case selection.Exists:
			clues = []Clue{{kind: labelledBy, key: required.Key()}}
		default: // an object without labels meets the others
		}
	}
	return clues
}
