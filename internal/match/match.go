// Package match decides which requests a rule, an exception or a cleanup policy covers.
package match

import (
	"errors"
	"slices"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/kube"
)

// Options are the ways in which the uses of a match block differ.
type Options struct {
	// UserOptional drops the criteria about the sender when a request has none. A rule's match
	// does that, so that CI checks more rather than less; what lifts a rule never does.
	UserOptional bool
	// SelectsNamespaces tests a Namespace's own labels against namespaceSelector, which
	// otherwise never matches one.
	SelectsNamespaces bool
	// Operations stands in for a filter's omitted list. Nil means all.
	Operations []kube.Operation
}

// Block is a compiled match or exclude. A nil Block matches nothing.
type Block struct {
	filters []*filter
	needAll bool
}

// Compile checks and compiles a block. Its faults carry paths from the block's root.
func Compile(spec *api.Match, options Options) (*Block, error) {
	if spec == nil {
		return nil, nil
	}
	block := &Block{needAll: len(spec.All) > 0}
	var faults []error
	listed := len(spec.Any)+len(spec.All) > 0
	if len(spec.Any) > 0 && len(spec.All) > 0 {
		faults = append(faults, diag.FieldErrorf(diag.PathOf("all"), "any and all cannot be used together"))
	}
	if listed && (spec.NamesUsers() || describes(&spec.Resources)) {
		faults = append(faults, diag.FieldErrorf(nil, "criteria beside any or all would be ignored").WithHint("move them into the list"))
	}
	for i, one := range spec.Filters() {
		compiled, err := compileFilter(&one, options)
		switch {
		case block.needAll:
			err = diag.Under(diag.PathOf("all").Index(i), err)
		case listed:
			err = diag.Under(diag.PathOf("any").Index(i), err)
		}
		block.filters, faults = append(block.filters, compiled), append(faults, err)
	}
	return block, errors.Join(faults...)
}

// Matches tests a request. An error means that it is not known, never that there is no match.
func (b *Block) Matches(request *kube.Request) (bool, error) {
	if b == nil {
		return false, nil
	}
	var undecided error
	for _, one := range b.filters {
		matches, err := one.matches(request)
		if err != nil {
			undecided = err
		} else if matches != b.needAll {
			return matches, nil
		}
	}
	return b.needAll && undecided == nil, undecided
}

// Covers reports whether any request on the route can match.
func (b *Block) Covers(route kube.Route) bool {
	if b == nil || route.Payload {
		return false
	}
	if b.needAll {
		return !slices.ContainsFunc(b.filters, func(one *filter) bool { return !one.covers(&route) })
	}
	return slices.ContainsFunc(b.filters, func(one *filter) bool { return one.covers(&route) })
}

// Kind is a kind that a block names, with the operations that it names it for. Nil means all.
type Kind struct {
	kube.KindSelector
	Operations []kube.Operation
}

// Kinds lists what must be watched, or sent to a webhook, for the block to see all that it matches.
func (b *Block) Kinds() []Kind {
	var kinds []Kind
	for _, one := range b.filters {
		for _, kind := range one.kinds {
			kinds = append(kinds, Kind{kind.KindSelector, one.operations})
		}
	}
	return kinds
}
