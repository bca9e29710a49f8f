package policy

import (
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/policy/celkind"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/value"
)

// Set is the policies and exceptions among some documents.
type Set struct {
	Policies   []*rule.Policy
	Exceptions []rule.Exception
	Others     []*value.Value // the documents that are neither
	Warnings   []*diag.Error  // the policies' own, and those about the set
}

// CompileAll compiles documents on all cores, and reports the faults of all of them.
func CompileAll(documents []*value.Value) (*Set, error) {
	compiled, faults := make([]Compiled, len(documents)), make([]error, len(documents))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	set := &Set{}
	for i, document := range documents {
		if !IsPolicy(document) {
			set.Others = append(set.Others, document)
			continue
		}
		workers.Go(func() error {
			compiled[i], faults[i] = Compile(document)
			return faults[i]
		})
	}
	if workers.Wait() != nil {
		return nil, errors.Join(faults...)
	}
	var bindings []*celkind.Binding
	for _, one := range compiled {
		if one.Binding != nil {
			bindings = append(bindings, one.Binding)
		}
		if one.Policy != nil {
			set.Policies = append(set.Policies, one.Policy)
		}
		if one.Exception != nil {
			set.Exceptions = append(set.Exceptions, one.Exception)
		}
	}
	set.Policies, set.Warnings = celkind.Bind(set.Policies, bindings)
	for _, one := range set.Policies {
		set.Warnings = append(set.Warnings, one.Warnings...)
	}
	return set, nil
}

// ReadsCluster reports whether any policy may ask for other objects than the one that it judges.
func (s *Set) ReadsCluster() bool {
	return slices.ContainsFunc(s.Policies, func(one *rule.Policy) bool { return one.ReadsCluster })
}
