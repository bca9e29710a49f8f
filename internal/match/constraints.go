package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/value"
)

const wildcard = "*"

// Constraints is a compiled matchConstraints or matchResources, which name resources where a Block
// names kinds. Without resourceRules it matches every resource. Nil matches everything.
type Constraints struct {
	ConstraintOptions
	included, excluded  []admissionv1.NamedRuleWithOperations
	namespaces, objects labels.Selector
}

// ConstraintOptions are the ways in which the uses of constraints differ.
type ConstraintOptions struct {
	AnyOperation   bool // they choose existing objects, so operations do not count
	GeneratedNames bool // a resource name also matches a nameless object whose generateName starts with it
}

// CompileConstraints checks and compiles constraints. Its faults carry paths from their root.
func CompileConstraints(spec *admissionv1.MatchResources, options ConstraintOptions) (*Constraints, error) {
	if spec == nil {
		return nil, nil
	}
	compiled := &Constraints{ConstraintOptions: options, included: spec.ResourceRules, excluded: spec.ExcludeResourceRules}
	var faults []error
	selector := func(field string, given *metav1.LabelSelector) labels.Selector {
		if given == nil {
			return labels.Everything()
		}
		parsed, err := metav1.LabelSelectorAsSelector(given)
		if err != nil {
			faults = append(faults, diag.FieldErrorf(diag.PathOf(field), "invalid selector: %w", err))
		}
		return parsed
	}
	compiled.namespaces, compiled.objects = selector("namespaceSelector", spec.NamespaceSelector), selector("objectSelector", spec.ObjectSelector)
	for i := range spec.ResourceRules {
		faults = append(faults, checkResourceRule(diag.PathOf("resourceRules").Index(i), &spec.ResourceRules[i], options)...)
	}
	for i := range spec.ExcludeResourceRules {
		faults = append(faults, checkResourceRule(diag.PathOf("excludeResourceRules").Index(i), &spec.ExcludeResourceRules[i], options)...)
	}
	if spec.MatchPolicy != nil {
		faults = append(faults, diag.Among(diag.PathOf("matchPolicy"), *spec.MatchPolicy, admissionv1.Exact, admissionv1.Equivalent))
	}
	return compiled, errors.Join(faults...)
}

// checkResourceRule refuses a rule that no request could ever match.
func checkResourceRule(at diag.Path, rule *admissionv1.NamedRuleWithOperations, options ConstraintOptions) (faults []error) {
	require := func(field string, count int) {
		if count == 0 {
			faults = append(faults, diag.FieldErrorf(at, "%s is required", field))
		}
	}
	require("apiGroups", len(rule.APIGroups))
	require("apiVersions", len(rule.APIVersions))
	require("resources", len(rule.Resources))
	if !options.AnyOperation {
		require("operations", len(rule.Operations))
	}
	for i, operation := range rule.Operations {
		faults = append(faults, diag.Among(at.Key("operations").Index(i), operation,
			admissionv1.Create, admissionv1.Update, admissionv1.Delete, admissionv1.Connect, admissionv1.OperationAll))
	}
	if rule.Scope != nil {
		faults = append(faults, diag.Among(at.Key("scope"), *rule.Scope, admissionv1.ClusterScope, admissionv1.NamespacedScope, admissionv1.AllScopes))
	}
	return faults
}

// Covers reports whether any request on the route can match.
func (c *Constraints) Covers(route kube.Route) bool {
	if c == nil || len(c.included) == 0 {
		return !route.Payload
	}
	for i := range c.included {
		if c.ruleCovers(&c.included[i], &route) {
			return true
		}
	}
	return false
}

func listed[T ~string](list []T, wanted string) bool {
	return slices.ContainsFunc(list, func(one T) bool { return one == wildcard || string(one) == wanted })
}

func (c *Constraints) ruleCovers(rule *admissionv1.NamedRuleWithOperations, route *kube.Route) bool {
	return !route.Payload && listed(rule.APIGroups, route.Resource.Group) && listed(rule.APIVersions, route.Resource.Version) &&
		(c.AnyOperation || listed(rule.Operations, string(route.Operation))) &&
		slices.ContainsFunc(rule.Resources, func(name string) bool {
			resource, subresource, _ := strings.Cut(name, "/")
			return (resource == wildcard || resource == route.Resource.Resource) && (subresource == wildcard || subresource == route.Subresource)
		})
}

func (c *Constraints) anyRuleMatches(rules []admissionv1.NamedRuleWithOperations, request *kube.Request) bool {
	for i := range rules {
		rule := &rules[i]
		inScope := rule.Scope == nil || *rule.Scope == admissionv1.AllScopes || (*rule.Scope == admissionv1.NamespacedScope) == (request.Namespace != "")
		if inScope && c.ruleCovers(rule, &request.Route) && c.namesMatch(rule.ResourceNames, request) {
			return true
		}
	}
	return false
}

func (c *Constraints) namesMatch(names []string, request *kube.Request) bool {
	if len(names) == 0 || request.Name != "" || !c.GeneratedNames {
		return len(names) == 0 || slices.Contains(names, request.Name)
	}
	generated := request.Object.At("metadata", "generateName").Text()
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(generated, name) })
}

// Matches tests a request. An error means that it is not known, never that there is no match.
func (c *Constraints) Matches(request *kube.Request) (bool, error) {
	if c == nil || request.Payload {
		return !request.Payload, nil
	}
	if len(c.included) > 0 && !c.anyRuleMatches(c.included, request) || c.anyRuleMatches(c.excluded, request) {
		return false, nil
	}
	if !c.objects.Empty() && !c.selects(request.Object) && !c.selects(request.OldObject) {
		return false, nil
	}
	switch {
	case c.namespaces.Empty() || request.Namespace == "" && !request.IsNamespace():
		return true, nil
	case request.IsNamespace():
		return c.selectsNamespace(request.Name, request.Subject()), nil
	}
	namespace, err := request.NamespaceObject()
	if err != nil {
		return false, fmt.Errorf("cannot read the labels of namespace %q: %w", request.Namespace, err)
	}
	return c.selectsNamespace(request.Namespace, namespace), nil
}

// ObjectSelector is what an API server can apply when it lists the objects.
func (c *Constraints) ObjectSelector() labels.Selector { return c.objects }

func (c *Constraints) selects(object *value.Value) bool {
	return !object.IsNull() && c.objects.Matches(kube.LabelsOf(object))
}

// selectsNamespace adds the label that every Namespace has in a cluster, and few have in files.
func (c *Constraints) selectsNamespace(name string, namespace *value.Value) bool {
	set := kube.LabelsOf(namespace)
	if !set.Has(corev1.LabelMetadataName) {
		set.Map = set.Map.With(corev1.LabelMetadataName, value.String(name))
	}
	return c.namespaces.Matches(set)
}
