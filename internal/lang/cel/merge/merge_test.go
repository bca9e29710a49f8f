package merge

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

var podKind = schema.GroupVersionKind{Version: "v1", Kind: "Pod"}

func parse(t testing.TB, text string) *value.Value {
	t.Helper()
	document, err := manifest.ParseOne("object.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func randomPod(t *testing.T, random *rand.Rand) *value.Value {
	some := func(choices ...string) string {
		random.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
		return strings.Join(choices[:random.IntN(len(choices)+1)], ", ")
	}
	container := func(name string) string {
		return fmt.Sprintf("{name: %s, %s}", name, some(
			fmt.Sprintf("image: i%d", random.IntN(2)), "args: ["+some("x", "z")+"]",
			"env: ["+some("{name: A, value: a}", fmt.Sprintf("{name: B, value: b%d}", random.IntN(2)))+"]",
			"ports: ["+some("{containerPort: 80}", "{containerPort: 80, protocol: UDP}", "{containerPort: 81, name: web}")+"]"))
	}
	return parse(t, "{apiVersion: v1, kind: Pod, "+some(
		"metadata: {"+some("labels: {"+some("a: b", "c: d")+"}", "finalizers: ["+some("f", "g")+"]")+"}",
		"spec: {"+some("nodeSelector: {"+some("a: b", "c: d")+"}", "containers: ["+some(container("a"), container("b"), container("c"))+"]")+"}")+"}")
}

func TestMergeAgreesWithClientGo(t *testing.T) {
	converter, random := clientGoConverter(), rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		object, configuration := randomPod(t, random), randomPod(t, random)
		native := func(document *value.Value) *unstructured.Unstructured {
			fields, _ := document.Native().(map[string]any)
			return &unstructured.Unstructured{Object: fields}
		}
		live, err := converter.ObjectToTyped(native(object))
		wanted, otherErr := converter.ObjectToTyped(native(configuration))
		if err != nil || otherErr != nil {
			t.Fatal(err, otherErr)
		}
		merged, err := live.Merge(wanted)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := value.From(merged.AsValue().Unstructured())
		got, err := BuiltIn(podKind).Apply(object, configuration, true)
		if err != nil || !value.Equal(got, want.WithoutNulls()) || value.Equal(got, object) != (got == object) {
			t.Fatalf("%s\nwith %s\n got %s, %v\nwant %s", object, configuration, got, err, want)
		}
	}
}

func TestEveryBuiltInKindHasASchema(t *testing.T) {
	for _, resource := range kube.BuiltIn() {
		virtual := resource.Kind == "Binding" || strings.HasSuffix(resource.Kind, "Review")
		if scheme.Scheme.Recognizes(resource.GroupVersionKind) && !virtual && BuiltIn(resource.GroupVersionKind) == nil {
			t.Errorf("%s has none", resource.GroupVersionKind)
		}
	}
	if BuiltIn(schema.GroupVersionKind{Group: "apps.shop.example", Version: "v1", Kind: "Deployment"}) != nil {
		t.Error("a custom kind got a built-in one's schema")
	}
}

func TestApply(t *testing.T) {
	custom, err := OfDefinition(parse(t, `
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object}
          shelves:
            type: array
            x-kubernetes-list-type: map
            x-kubernetes-list-map-keys: [id]
            items: {type: object, properties: {id: {type: integer}, label: {type: string}}}`), "v1")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		name                        string
		schema                      *Schema
		object, configuration, want string
	}{
		{
			"order and newer fields stay", BuiltIn(podKind), `{spec: {future: 1, containers: [{name: b, novel: [1], image: x}, {name: a}]}}`,
			`{spec: {containers: [{name: b, image: z}]}}`, `{"spec":{"future":1,"containers":[{"name":"b","novel":[1],"image":"z"},{"name":"a"}]}}`,
		},
		{"a misspelt field", BuiltIn(podKind), `{}`, `{spec: {hostNetwrok: true}}`, ".spec.hostNetwrok: field not declared in schema"},
		{"an atomic list", BuiltIn(podKind), `{}`, `{spec: {tolerations: [{key: a}]}}`, "may not mutate atomic arrays, maps or structs: .spec.tolerations"},
		{
			"a definition's keys", custom, `{shelves: [{id: 1}, {id: 2}]}`, `{metadata: {labels: {a: b}}, shelves: [{id: 2, label: top}]}`,
			`{"shelves":[{"id":1},{"id":2,"label":"top"}],"metadata":{"labels":{"a":"b"}}}`,
		},
		{"no definition", Unknown(), `{spec: {a: 1, list: [1]}}`, `{spec: {list: [2]}}`, `{"spec":{"a":1,"list":[2]}}`},
	} {
		merged, err := test.schema.Apply(parse(t, test.object), parse(t, test.configuration), false)
		got := merged.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func BenchmarkFirstUse(b *testing.B) {
	for b.Loop() {
		newSchema("core.v1.Pod")
	}
}
