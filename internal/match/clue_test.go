package match

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/value"
)

type dice struct{ *rand.Rand }

func (d dice) pick(words ...string) string { return words[d.IntN(len(words))] }

func (d dice) patterns() []string { return strings.Fields(d.pick("", "", "", "a", "a b", "b c*", "?")) }

func (d dice) selector(texts ...string) *metav1.LabelSelector {
	if d.IntN(3) == 0 {
		return nil
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	if d.IntN(2) == 0 {
		selector.MatchLabels[d.pick("x", "y", "kubernetes.io/metadata.name")] = d.pick(texts...)
	}
	for range d.IntN(3) {
		required := metav1.LabelSelectorRequirement{Key: d.pick("x", "y"), Operator: metav1.LabelSelectorOperator(d.pick("In", "NotIn", "Exists", "DoesNotExist"))}
		if strings.HasSuffix(string(required.Operator), "In") {
			required.Values = strings.Fields(d.pick("a", "a b"))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, required)
	}
	return selector
}

func (d dice) object() *value.Value {
	metadata := value.Map().With(d.pick("name", "generateName", "other"), value.String(d.pick("a", "b", "cc")))
	for range d.IntN(3) {
		metadata = metadata.WithAt([]string{"labels", d.pick("x", "y")}, value.String(d.pick("a", "b", "")))
	}
	return []*value.Value{nil, value.Map().With("metadata", metadata)}[min(d.IntN(4), 1)]
}

func (d dice) request() *kube.Request {
	namespace, err := d.object(), []error{nil, nil, errors.New("connection refused")}[d.IntN(3)]
	return &kube.Request{
		Route: kube.Route{Kind: kube.ParseKind("v1", d.pick("Pod", "Namespace"))}, Namespace: d.pick("", "a", "b", "cc"), Name: d.pick("", "a"),
		Object: d.object(), OldObject: d.object(),
		Namespaces: func(string) (*value.Value, error) { return namespace, err },
	}
}

func (d dice) matchers(t *testing.T) (*Block, *Constraints) {
	filters := make([]api.Filter, 1+d.IntN(3))
	for i := range filters {
		filters[i].Resources = api.Resources{Kinds: []string{"*"}, Names: d.patterns(), Namespaces: d.patterns(), Selector: d.selector("a", "", "*")}
		if d.IntN(2) == 0 {
			filters[i].Resources.NamespaceSelector = d.selector("a")
		}
	}
	block, blockFault := Compile(&[]api.Match{{Any: filters}, {All: filters}}[d.IntN(2)], Options{})
	constraints, fault := CompileConstraints(&admissionv1.MatchResources{ObjectSelector: d.selector("a", ""), NamespaceSelector: d.selector("a")}, ConstraintOptions{})
	if err := errors.Join(blockFault, fault); err != nil {
		t.Fatal(err)
	}
	return block, constraints
}

// The engine does not try a rule on a request that shows none of its clues.
func TestWhatShowsNoClueIsSureNotToMatch(t *testing.T) {
	d, spared := dice{rand.New(rand.NewPCG(5, 6))}, 0
	for round := range 10_000 {
		block, constraints := d.matchers(t)
		request := d.request()
		shown := slices.AppendSeq(slices.Collect(CluesOf(request)), NamespaceCluesOf(request))
		for _, matcher := range []interface {
			Clues() []Clue
			Matches(*kube.Request) (bool, error)
		}{block, constraints} {
			if clues := matcher.Clues(); clues == nil || slices.ContainsFunc(clues, func(clue Clue) bool { return slices.Contains(shown, clue) }) {
				continue
			}
			spared++
			if matches, err := matcher.Matches(request); matches || err != nil {
				t.Fatalf("round %d: got %t, %v for the clues %v, of which %v has none", round, matches, err, matcher.Clues(), shown)
			}
		}
	}
	if spared < 2000 {
		t.Errorf("only %d requests were spared", spared)
	}
}
